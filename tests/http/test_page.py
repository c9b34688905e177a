import os
import re
import shutil
import socket
import subprocess
from urllib.parse import urlencode

import httpx
import pytest
from playwright.sync_api import expect

from browsing import fits, follow, tab_to
from certificates import self_signed
from deployment import TESTS, eventually
from nearsay.algorithms.measures import PAIR_MEASURES
from nearsay.http.tokens import COOKIE

GROUND = "getComputedStyle(document.body).backgroundColor"
MARKUP = '<img src=x onerror="document.title=1"> card </textarea><script>document.title=1</script> &amp; "{{7*7}}"'


def search(tab, index, text, **more):
    return tab.goto("/?" + urlencode({"index": index, "q": text, **more}))


def marks(within):
    found = "marks => marks.map(mark => [mark.textContent, [mark.className, mark.dataset.match]])"
    return dict(within.locator("mark").evaluate_all(found))


def compare(tab, first, second):
    tab.goto("/compare")
    tab.get_by_label("First text").fill(first)
    tab.get_by_label("Second text").fill(second)
    follow(tab, tab.get_by_role("button", name="Compare"))


def test_signing_in_takes_the_right_token_and_hides_it_from_the_address_and_from_scripts(browser, server):
    tab = browser.new_page(base_url=server.url)
    assert tab.goto("/jobs").status == 401
    for token, sign in (("wrong", tab.get_by_role("alert")), (server.write_token, tab.get_by_role("navigation"))):
        tab.get_by_label("Token").fill(token)
        tab.get_by_role("button", name="Sign in").click()
        expect(sign).to_be_visible()
    assert (tab.url, tab.evaluate("document.cookie")) == (f"{server.url}/jobs", "")
    assert tab.evaluate("fetch('/health').then(() => 'fetched', () => 'blocked')") == "blocked"
    tab.close()


@pytest.mark.parametrize("address", ["/?index={}&q=lost+%26+%E5%8D%A1", "/compare?a=lost+%26+%E5%8D%A1&b=lost"])
def test_a_link_opens_after_signing_in_despite_a_wrong_token_and_a_reload(browser, server, tickets, address):
    tab = browser.new_page(base_url=server.url)
    tab.goto(address := address.format(tickets))
    expect(tab.get_by_label("Token")).to_be_focused()
    tab.keyboard.type("wrong\n")
    expect(tab.get_by_role("alert")).to_contain_text("wrong")
    for load in (tab.reload, lambda: tab.goto(tab.url)):
        load()
        expect(tab.get_by_label("Token")).to_be_focused()
    tab.keyboard.type(f"{server.read_token}\n")
    expect(tab).to_have_url(server.url + address)
    expect(tab.locator("input[name=q], textarea[name=a]")).to_have_value("lost & 卡")
    expect(tab.locator("mark").first).to_be_visible()

    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_label("Token")).to_be_visible()
    assert tab.goto(address).status == 401
    tab.close()


@pytest.mark.parametrize("wanted", ["//localhost/", "/\\localhost", "http://localhost/", "/\t/localhost", ""])
def test_signing_in_leads_to_no_other_site(server, wanted):
    response = server.caller().post("/session", params={"next": wanted}, data={"token": server.read_token})
    assert response.headers["Location"] == "/"


def test_back_shows_the_earlier_hits_under_the_earlier_query_and_options(tab, tickets):
    search(tab, tickets, "lost card")
    hits = tab.locator(".hit .text").all_inner_texts()
    tab.get_by_label("topic").select_option(label="refunds")
    tab.get_by_role("searchbox").fill("money back")
    tab.keyboard.press("Enter")
    expect(tab.locator(".hit")).to_have_count(1)
    tab.go_back()
    expect(tab.locator(".hit .text")).to_have_text(hits)
    assert (tab.get_by_role("searchbox").input_value(), tab.get_by_label("topic").input_value()) == ("lost card", "")


def test_back_returns_to_a_comparison(tab):
    compare(tab, "I lost my card", "my card is missing")
    answer = tab.locator(".answer").inner_text()
    follow(tab, tab.get_by_role("link", name="Reports"))
    tab.go_back()
    expect(tab.locator(".answer")).to_have_text(answer, use_inner_text=True)
    expect(tab.get_by_label("Second text")).to_have_value("my card is missing")


def test_a_search_is_narrowed_from_a_list_or_from_a_hit_by_keyboard_alone(tab, tickets):
    tab.goto(f"/?index={tickets}")
    expect(tab.get_by_role("searchbox")).to_be_focused()
    expect(tab.get_by_label("topic").locator("option")).to_have_text(["any", "account", "app", "cards", "refunds"])
    tab.keyboard.type("card\n")
    expect(tab.locator(".hit")).to_have_count(5)
    tab_to(tab, "cards")
    tab.keyboard.press("Enter")
    expect(tab.locator(".hit")).to_have_count(2)
    expect(tab.get_by_label("topic").locator(":checked")).to_have_text("cards")
    tab_to(tab, "Word shares")
    tab.keyboard.press("Enter")
    expect(tab.locator(".shares").first).to_be_visible()
    with tab.expect_navigation():
        tab.get_by_role("searchbox").press("Enter")
    expect(tab.locator(".hit")).to_have_count(2)
    tab.get_by_role("link", name="Clear the filter").click()
    expect(tab.locator(".hit")).to_have_count(5)


def test_a_correction_is_shown_and_can_be_declined(tab, tickets):
    search(tab, tickets, "refnud")
    expect(tab.get_by_role("status")).to_contain_text("refund instead of refnud")
    tab.get_by_role("link", name="Search as typed").click()
    expect(tab.get_by_role("status")).to_have_count(0)
    tab.get_by_role("searchbox").fill("my refnud")
    follow(tab, tab.get_by_role("button", name="Search"))
    expect(tab.get_by_role("status")).to_have_count(0)
    tab.get_by_label("Search as typed").uncheck()
    follow(tab, tab.get_by_role("button", name="Search"))
    expect(tab.get_by_role("status")).to_contain_text("refund instead of refnud")


def test_a_wrong_option_that_is_folded_away_is_named_and_a_missing_index_is_not_an_empty_one(tab, tickets):
    search(tab, tickets, "card")
    tab.get_by_text("More options").click()
    tab.locator("input[name=k]").fill("0")
    tab.get_by_text("More options").click()
    follow(tab, tab.get_by_role("button", name="Search"))
    expect(tab.get_by_role("alert")).to_contain_text("1 to 100 hits")
    expect(tab.locator("input[name=k]")).to_be_visible()
    for address in ("/", "/label", "/topics", "/duplicates"):
        assert tab.goto(f"{address}?index=absent").status == 404
        expect(tab.get_by_role("alert")).to_contain_text("absent")


def test_an_article_is_shown_by_its_title_and_the_passage_that_matched(tab, client, name):
    body = f"# Shipping\n\n{'Parcels leave on weekdays. ' * 90}\n\n## Returns\n\nA refund takes five days."
    client.corpora.add(name, [{"text": body, "page": {"title": "Orders and your refund"}}, {"text": "Opening hours"}])
    client.indexes.build(name, corpus=name, title="page.title").wait(60)
    search(tab, name, "refund days")
    title, passage = tab.locator(".hit").first.locator(".text").all()
    assert (title.text_content(), [*marks(title)]) == ("Orders and your refund", ["refund"])
    assert passage.text_content().endswith("A refund takes five days.") and "Shipping" not in passage.text_content()
    assert tab.locator(".score").first.inner_text() == f"{client.search(name, 'refund days').hits[0].score:.3f}"


@pytest.mark.parametrize(
    ("first", "second", "unknown"), [("😀", "😡", "😀"), ("Die Rechnung war falsch", "The bill was wrong", "rechnung")]
)
def test_a_comparison_warns_of_words_that_the_space_cannot_judge(tab, first, second, unknown):
    compare(tab, first, second)
    expect(tab.get_by_role("status")).to_contain_text(f"cannot judge what these texts mean. It does not know {unknown}")
    expect(tab.get_by_role("status")).to_contain_text("judge by the space multilingual")
    expect(tab.locator(".answer h1")).to_contain_text("Cannot tell")
    expect(tab.locator(".answer")).not_to_contain_text("Related in meaning")
    compare(tab, "My parcel was not delivered", "Nigella's parcel hasn't arrived")
    expect(tab.get_by_role("status")).to_have_count(0)
    assert ". Related in meaning" in tab.locator(".answer").inner_text()


def test_a_long_hit_shows_the_passage_that_matched_here_and_on_the_command_line(tab, live, name):
    text = f"{'The yachts raced south. ' * 50}Firefighters fought the blaze. {'Rain is due on Monday. ' * 50}".strip()
    live.indexed(name, [text])
    search(tab, name, "firefighters battle a fire")
    printed = live.run("search", name, "firefighters battle a fire").stdout
    for shown in (tab.locator(".text").inner_text(), printed):
        assert "… Firefighters fought the blaze. Rain" in shown and len(shown) < 450
    assert tab.locator(".whole").text_content() == text
    assert text in live.run("search", name, "fire", "--whole").stdout


def test_a_search_shows_the_hits_with_their_matched_words_and_shares(tab, client, tickets):
    tab.goto("/")
    tab.get_by_label("Index").select_option(tickets)
    tab.get_by_role("searchbox").fill("my card is missing")
    tab.get_by_role("button", name="Search").click()
    hits = client.search(tickets, "my card is missing", explain=True).hits
    expect(tab.locator(".hit .text")).to_have_text([hit.text for hit in hits])
    assert tab.locator(".score").all_inner_texts() == [f"{hit.score:.3f}" for hit in hits]
    assert marks(tab.locator(".hit", has_text="stolen"))["CARD"] == ["same", "card"]

    shown = tab.locator(".hit", has_text="train")
    assert marks(shown) == {"lost": ["related", "missing"], "my": ["common", "my"], "card": ["same", "card"]}
    (lost,) = (match for hit in hits for match in hit.explanation if match.word == "lost")
    assert f"share {lost.share:.3f}" in shown.locator("mark", has_text="lost").get_attribute("title")
    shown.get_by_text("Word shares").click()
    expect(shown.get_by_role("row", name=f"lost missing {lost.similarity:.2f} {lost.share:.3f}")).to_be_visible()


def test_a_measure_that_counts_only_the_querys_words_still_marks_the_hits(tab, tickets):
    search(tab, tickets, "refund", measure="sts-query", k=1)
    assert marks(tab) == {"refund": ["same", "refund"]}


def test_words_are_marked_as_written_in_any_script_and_inflection(tab, live, name):
    text = "Two CHILDREN’s Ｃａｒｄｓ,lost 3.5 东京 नमस्ते"
    live.client.corpora.add(name, [text, "a child lost a card", "cards for children"])
    live.client.spaces.build(name, corpus=name, lemmas="en", dimensions=50)
    live.client.indexes.build(name, corpus=name, space=name).wait(120)
    search(tab, name, "child card 3.5 东京 नमस्ते")
    shown = tab.locator(".hit", has_text="Two")
    assert shown.locator(".text").text_content() == text
    same = {word for word, (strength, _) in marks(shown).items() if strength == "same"}
    assert same == {"CHILDREN", "Ｃａｒｄｓ", "3.5", "东京", "नमस्ते"}


def test_empty_results_and_mistakes_say_why_and_keep_the_query(tab, tickets):
    search(tab, tickets, "card", where='{"topic": "none"}')
    expect(tab.get_by_text("No text passes the filter")).to_be_visible()
    search(tab, tickets, "card", where='{"topik": "cards"}')
    expect(tab.get_by_role("status")).to_contain_text("topic")
    search(tab, tickets, "???")
    expect(tab.get_by_text("has no words")).to_be_visible()
    assert search(tab, tickets, long := "卡" * 20_001).status == 422
    expect(tab.get_by_role("alert")).to_contain_text("20,000")
    assert tab.get_by_role("searchbox").input_value() == long
    for index, more, status, cause in (
        (tickets, {"where": "{"}, 422, "not JSON"),
        (tickets, {"k": 500}, 422, "1 to 100"),
        ("absent", {}, 404, "absent"),
    ):
        assert search(tab, index, "card", **more).status == status
        expect(tab.get_by_role("alert")).to_contain_text(cause)
        expect(tab.get_by_role("searchbox")).to_have_value("card")
    assert tab.goto("/reports/x").status == 422
    expect(tab.get_by_role("alert")).to_contain_text("integer")


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        ("My card never arrived", "My card has never arrived", "Nearly the same"),
        ("My card never arrived", "Apples ripen in autumn", "No likeness found"),
        ("My payment was declined", "The transaction got rejected", "Cannot tell"),
        (" ", "a card", "The first text has no words"),
        ("a card", "???", "The second text has no words"),
    ],
)
def test_a_comparison_is_put_in_words(tab, first, second, said):
    compare(tab, first, second)
    expect(tab.locator(".answer h1, [role=alert]")).to_contain_text(said)


def test_the_command_line_also_says_that_a_text_has_no_words(live):
    assert (
        live.run("compare", "???", "a card").stderr == "the first text has no words, so there is nothing to compare\n"
    )


def test_a_posted_comparison_is_still_answered(server):
    assert "The same text" in server.caller(server.read_token).post("/compare", data={"a": "card", "b": "card"}).text


def test_two_texts_get_one_score_and_the_other_measures_on_request(tab, client):
    compare(tab, "I lost my card", MARKUP)
    scores = client.compare("I lost my card", MARKUP, measures=["blend", "align"]).scores
    expect(tab.locator(".answer")).to_contain_text(f"{scores['blend']:.2f}")
    expect(tab.locator(".answer")).to_contain_text("Both have card.")
    expect(tab.locator(".scores")).to_be_hidden()
    tab.get_by_text("Other measures").click()
    expect(tab.locator(".scores li", has_text="Scale:")).to_have_count(len(PAIR_MEASURES))
    tab.get_by_role("link", name="align").click()
    expect(tab.locator(".chosen")).to_contain_text(f"align {scores['align']:.3f}")
    assert tab.locator(".text").all_text_contents() == ["I lost my card", MARKUP]
    assert marks(tab)["card"] == ["same", "card"]
    expect(tab.get_by_label("Second text")).to_have_value(MARKUP)
    assert tab.locator("img, script").count() == 0


def test_emoji_stay_whole_and_no_hint_runs_into_them_or_into_chinese(tab):
    compare(tab, text := "👩🏽\u200d💻 卡片 cat", "💻 卡钱 kitten")
    shown = tab.locator(".text").first
    assert shown.text_content() == text
    assert {"👩🏽\u200d💻", "卡片"} <= marks(shown).keys()
    assert shown.locator("[data-hint]").all_text_contents() == ["cat"]


def test_markup_stays_text_and_long_words_fit_a_phone(tab, live):
    name = "<img src=x>\"'"
    live.indexed(name, [{"id": MARKUP, "text": f"{MARKUP} {'w' * 200}", MARKUP: MARKUP}])
    tab.set_viewport_size({"width": 340, "height": 700})
    search(tab, name, MARKUP)
    tab.get_by_text("Word shares").click()
    assert tab.locator(".text").text_content().startswith(MARKUP)
    assert tab.locator(".facts bdi").all_text_contents() == ["id", MARKUP, MARKUP, MARKUP]
    assert tab.title().startswith(MARKUP)
    expect(tab.get_by_role("searchbox")).to_have_value(MARKUP)
    assert (tab.locator("img, script").count(), fits(tab)) == (0, True)
    for address in (
        "/jobs?paused=yes",
        "/compare",
        "/overview",
        "/label",
        "/?" + urlencode({"index": f"{name}?", "q": "a", "where": MARKUP}),
    ):
        tab.goto(address)
        assert name in tab.locator("main").text_content()
        assert (tab.locator("img, script").count(), fits(tab)) == (0, True)


def test_a_report_with_nothing_to_compare_says_so_fits_a_dark_phone_and_leads_back(tab, client, tickets):
    report = client.reports.create(client.evaluate(indexes=[tickets], label="topic").wait(60)["runs"], title=MARKUP)
    tab.set_viewport_size({"width": 340, "height": 700})
    tab.emulate_media(color_scheme="dark")
    tab.goto("/reports")
    ground = tab.evaluate(GROUND)
    listed = tab.locator("li", has=tab.locator(f'a[href="/reports/{report.id}"]'))
    expect(listed.locator(".badge")).to_have_text("not compared")
    follow(tab, listed.get_by_role("link").first)
    expect(tab.locator("#verdict")).to_contain_text("Nothing to compare.")
    expect(tab.locator(".legend li")).to_contain_text(["nDCG is", "MRR is"])
    assert max(tab.locator("td").evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect().right)")) < 340
    assert (tab.evaluate(GROUND), tab.inner_text("h1"), tab.locator("script").count()) == (ground, MARKUP, 0)
    tab.get_by_role("link", name="All reports").click()
    expect(listed).to_be_visible()


def test_the_overview_shows_an_indexs_size_space_lag_and_quality(tab, client, tickets):
    (run,) = client.evaluate(indexes=[tickets], label="topic", k=3).wait(60)["runs"]
    tab.goto("/overview")
    shown = tab.locator(".corpus", has=tab.get_by_role("link", name=tickets, exact=True)).locator("dd")
    quality = f"The first hit is right for {client.runs.show(run).top_hit:.0%}"
    expect(shown).to_contain_text([tickets, "5 texts", "default version", "All", quality])


def test_a_label_comes_with_its_evidence(tab, client, tickets):
    tab.goto(f"/label?index={tickets}")
    tab.get_by_role("textbox").fill("somebody took my card")
    follow(tab, tab.get_by_role("button", name="Label"))
    expect(tab.locator(".answer h1 bdi")).to_have_text("cards")
    evidence = client.classify(tickets, "somebody took my card", label="topic").evidence
    expect(tab.locator(".hit .text")).to_have_text([each.text for each in evidence])
    assert marks(tab)["CARD"] == ["same", "card"]


def every_page(tab, selector):
    found = tab.locator(selector).all_text_contents()
    while (onwards := tab.get_by_role("link", name="Next", exact=True)).count():
        follow(tab, onwards)
        assert tab.get_by_role("link", name="Previous").count() == 1
        found += tab.locator(selector).all_text_contents()
    assert (tab.locator("img, script").count(), fits(tab)) == (0, True)
    return found


def test_duplicates_and_topics_are_paged_and_differences_are_marked(tab, live, name):
    texts = [MARKUP] * 30 + ["The refund never arrived", "the refund has never arrived!", "Apples ripen in autumn"]
    live.indexed(name, [{"id": f"{at:02}", "text": text} for at, text in enumerate(texts)])
    tab.set_viewport_size({"width": 340, "height": 700})
    tab.goto(f"/duplicates?index={name}")
    expect(tab.get_by_role("heading")).to_contain_text("No duplicates have been looked for")
    live.client.duplicates.find(name).wait(60)
    tab.goto(f"/duplicates?index={name}&limit=1")
    expect(tab.get_by_role("heading", level=1)).to_contain_text("32 texts in 2 groups")
    assert every_page(tab, "mark") == ["has"]
    tab.goto(f"/duplicates?index={name}")
    follow(tab, tab.get_by_role("link", name="See all"))
    assert every_page(tab, ".pair > :last-child .fact bdi + bdi") == [f"{at:02}" for at in range(1, 30)]

    live.client.topics.find(name, topics=2).wait(60)
    topics = live.client.topics.list(name)
    tab.goto(f"/topics?index={name}&limit=1")
    assert [int(size.split()[0]) for size in every_page(tab, ".topic .score")] == [topic.size for topic in topics]
    tab.goto(f"/topics?index={name}")
    follow(tab, tab.locator(".topic a").first)
    assert every_page(tab, ".text") == [each.text for each in live.client.topics.texts(name, topic=1)]


def test_matches_stand_side_by_side_with_their_differences_marked(tab, client, name):
    client.corpora.add(name, ["Orbel KX-420 drill 18V", MARKUP])
    client.corpora.add(other := f"{name}?&", ["ORBEL cordless Drill KX420", "Garden hose"])
    client.matches.find(name, other, min_score=0.3).wait(60)
    tab.goto("/overview")
    follow(tab, tab.get_by_role("link", name=f"Matches in {other}"))
    assert tab.locator("mark").all_text_contents() == ["18V", "cordless"]
    expect(tab.locator(".pair").last).to_contain_text("No match")
    tab.goto(f"{tab.url}&limit=1")
    assert every_page(tab, ".text") == ["Orbel KX-420 drill 18V", "ORBEL cordless Drill KX420", MARKUP]


@pytest.fixture
def proxy(server, tmp_path):
    """The port of an nginx in front of the server, configured as the manual says."""
    if not (nginx := shutil.which("nginx", path=f"{os.defpath}:/usr/sbin")):
        pytest.skip("needs nginx")
    self_signed(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site = re.search(r"```nginx\n(.*?)```", (TESTS.parent / "docs/http.md").read_text(), re.DOTALL)[1]
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace("http://127.0.0.1:8000", server.url)
    folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    http = f"access_log off; {folders} {site.replace('/etc/nearsay/', '')}"
    (tmp_path / "nginx.conf").write_text(f"daemon off; master_process off; pid pid; events {{}} http {{ {http} }}")
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            # nginx writes this once it listens.
            eventually((tmp_path / "pid").exists)
            yield port
        finally:
            process.terminate()


def test_behind_a_tls_proxy_the_cookie_is_secure_and_long_addresses_and_uploads_pass(browser, server, proxy, name):
    site, text = f"https://127.0.0.1:{proxy}", "我的卡 " * 1_000
    tab = browser.new_page(ignore_https_errors=True)
    tab.goto(address := f"{site}/compare?{urlencode({'a': text, 'b': 'my card'})}")
    tab.get_by_label("Token").fill(server.read_token)
    tab.keyboard.press("Enter")
    expect(tab.locator(".answer")).to_be_visible()
    assert (tab.url, tab.get_by_label("First text").input_value()) == (address, text)
    assert [cookie["secure"] for cookie in tab.context.cookies() if cookie["name"] == COOKIE] == [True]
    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_label("Token")).to_be_visible()
    assert tab.url == f"{site}/"
    tab.close()
    upload = httpx.post(
        f"{site}/v1/corpora/{name}/texts",
        json={"texts": [f"card {number}".ljust(90_000, "!") for number in range(20)]},
        headers={"Authorization": f"Bearer {server.write_token}"},
        verify=False,
        trust_env=False,
        timeout=60,
    )
    assert (upload.status_code, upload.headers["Location"]) == (202, f"/v1/jobs/{upload.json()['id']}")
