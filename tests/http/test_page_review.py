"""The pages on which duplicates and matches are reviewed, and verdicts are given."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from browsing import fits, follow
from toy_people import FIELDS, are_same, people

MARKUP = '<img src=x onerror="document.title=1"> "{job}" 100%'
LEFT = ["garden hose", "Orbel cordless drill", "Tamsin oak table", "Tamsin table, oak", "violin strings", MARKUP]
RIGHT = ["Garden hose", "Orbel cordless drill red", "Orbel cordless drill blue", "Tamsin oak table", MARKUP]


@pytest.fixture
def judge(browser, server):
    """A tab that is signed in with the write token, under the real content policy."""
    tab = browser.new_page(base_url=server.url)
    tab.goto(f"/?token={server.write_token}")
    yield tab
    tab.close()


@pytest.fixture(scope="module")
def shops(client):
    client.corpora.add("review-left", ({"id": f"l{n}", "text": text} for n, text in enumerate(LEFT)))
    client.corpora.add("review-right", ({"id": f"r{n}'{{%", "text": text} for n, text in enumerate(RIGHT)))
    client.matches.find("review-left", "review-right").wait(120)
    return "/matches?left=review-left&right=review-right"


@pytest.fixture(scope="module")
def _members(client):
    client.corpora.add("review-people", people(90))
    client.matches.find("review-people", fields=FIELDS).wait(120)
    return "review-people"


@pytest.fixture
def members(client, _members):
    yield _members
    client.verdicts.withdraw(_members, pairs=client.verdicts.list(_members))


def press(tab, key):
    with tab.expect_navigation():
        tab.keyboard.press(key)


def asked(tab):
    return tuple(tab.locator(".records .id").all_text_contents())


def firsts(tab):
    return tab.locator("li > .pair:first-of-type > :first-child .text").all_text_contents()


def given(client, *names):
    return [(each.id, each.match_id, each.same) for each in client.verdicts.list(*names)]


def test_matches_are_counted_searched_and_sorted_and_show_why_they_are_in_doubt(tab, client, shops):
    tab.goto(shops)
    stored = [m for m in client.matches.list("review-left", "review-right") if m.match_id]
    claims = sum([m.match_id for m in stored].count(each.match_id) > 1 for each in stored)
    weak = [m.text for m in stored if m.probability < 0.5]
    counts = [f"Claimed by several ({claims})", f"Weak ({len(weak)})", f"No match ({6 - len(stored)})"]
    assert tab.locator(".kinds a").all_text_contents() == ["All (6)", "Close calls (1)", *counts]
    assert tab.locator(".verdict, img, script").count() == 0
    follow(tab, tab.get_by_role("link", name="Close calls"))
    assert tab.locator(".text").all_text_contents() == [LEFT[1], RIGHT[1], RIGHT[2]]
    follow(tab, tab.get_by_role("link", name="Weak"))
    assert firsts(tab) == weak and tab.locator("li:has(.score.weak)").count() == len(weak) > 0

    tab.goto(shops)
    tab.get_by_label("Order").select_option(label="Most doubtful first")
    follow(tab, tab.get_by_role("button", name="Show"))
    assert firsts(tab)[0] == min(stored, key=lambda m: abs(m.probability - 0.5)).text
    tab.get_by_role("searchbox").fill("OAK")
    press(tab, "Enter")
    with_oak = sorted(m.text for m in stored if "oak" in m.text + m.match_text)
    assert sorted(firsts(tab)) == with_oak and tab.locator(".kinds a").first.text_content() == f"All ({len(with_oak)})"
    tab.get_by_role("searchbox").fill("!!!")
    press(tab, "Enter")
    expect(tab.get_by_role("alert")).to_contain_text("no words")


def test_a_claimed_record_lists_its_claimants_and_the_link_back_keeps_the_page(tab, shops):
    tab.goto(f"{shops}&limit=1&offset=3")
    listed = tab.url
    follow(tab, tab.get_by_role("link", name="Also claimed by"))
    assert firsts(tab) == [LEFT[2]]
    follow(tab, tab.get_by_role("link", name="Next", exact=True))
    assert firsts(tab) == [LEFT[3]]
    follow(tab, tab.get_by_role("link", name="Back to the list"))
    assert tab.url == f"{listed}#at-1"


def test_a_rival_is_no_match_in_sql_and_goes_with_its_record(live, client, tab, name):
    client.corpora.add(name, LEFT[1:2])
    client.corpora.add(f"{name}-r", ({"id": n, "text": text} for n, text in enumerate(RIGHT)))
    client.matches.find(name, f"{name}-r").wait(120)
    assert live.sql("SELECT match_id FROM nearsay.matches WHERE corpus = %s", name) == [{"match_id": "1"}]
    tab.goto("/matches?" + urlencode({"left": name, "right": f"{name}-r"}))
    expect(tab.locator(".rival")).to_contain_text("blue")
    client.corpora.remove(f"{name}-r", ["2"]).wait(120)
    tab.reload()
    assert tab.locator(".text").all_text_contents() == [LEFT[1], RIGHT[1]]


def test_what_does_not_exist_is_not_found(tab):
    for address in ("/duplicates?index=absent", "/matches?left=absent", "/review?left=absent"):
        assert tab.goto(address).status == 404
        expect(tab.get_by_role("alert")).to_contain_text("absent")


def test_duplicates_show_their_weakest_member_and_take_verdicts(judge, live, name):
    texts = ["my card is lost"] * 5 + ["my card has been lost", "refund please", "Refund, please!"]
    live.indexed(name, [{"id": f"d{at}", "text": text} for at, text in enumerate(texts)])
    live.client.duplicates.find(name, threshold=0.8).wait(60)
    judge.goto(f"/duplicates?index={name}&q=refund")
    expect(judge.get_by_role("heading", level=1)).to_have_text("2 texts in 1 group of duplicates")
    judge.goto(listed := f"/duplicates?index={name}&sort=doubtful&limit=1")
    expect(judge.locator(".pair", has_text="weakest member")).to_contain_text(texts[5])
    follow(judge, judge.get_by_role("button", name="Different").last)
    expect(judge.locator(".verdict").last).to_contain_text("Called different")
    assert given(live.client, name) == [("d0", "d5", False)]
    follow(judge, judge.get_by_role("button", name="Undo"))
    assert given(live.client, name) == []
    follow(judge, judge.get_by_role("link", name="See all"))
    follow(judge, judge.get_by_role("link", name="Back to the list"))
    assert judge.url.endswith(f"{listed}#at-1")


def test_one_lists_groups_are_listed_with_the_most_doubtful_first(tab, client, members):
    tab.set_viewport_size({"width": 340, "height": 700})
    tab.goto("/overview")
    follow(tab, tab.locator(f"a[href='/matches?left={members}']"))
    found = list(client.matches.groups(members))
    expect(tab.get_by_role("heading", level=1)).to_have_text(
        f"{len(found)} records of {members} in {found[-1].group} groups"
    )
    tab.goto(f"{tab.url}&sort=doubtful")
    expect(tab.locator(".group").first).to_contain_text(min(found, key=lambda m: m.probability).text)
    follow(tab, tab.get_by_role("link", name="Review the pairs"))
    assert fits(tab) and tab.get_by_role("button", name="Same").count() == 0
    expect(tab.locator(".notice")).to_contain_text("only read")


def test_one_key_answers_skips_or_undoes(judge, client, members):
    first, second, third = client.matches.ask(members, limit=3)
    judge.goto(f"/review?left={members}&by=Ann")
    assert asked(judge) == (first.id, first.match_id)
    drawn = [float(each) for each in judge.locator("td.weight").all_text_contents()]
    assert drawn == pytest.approx([each.share for each in first.fields], abs=0.051)
    assert judge.locator(".records mark").count() > 0
    press(judge, "s")
    press(judge, "k")
    assert asked(judge) == (third.id, third.match_id)
    press(judge, "u")
    press(judge, "d")
    assert given(client, members) == [(first.id, first.match_id, True), (second.id, second.match_id, False)]
    press(judge, "u")
    assert asked(judge) == (second.id, second.match_id)
    assert [(each.id, each.given_by) for each in client.verdicts.list(members)] == [(first.id, "Ann")]
    judge.get_by_label("Your name").press_sequentially("sd")
    assert len(given(client, members)) == 1


def test_undo_takes_back_each_step_in_turn_but_not_another_persons_verdict(judge, client, members):
    client.verdicts.add(members, verdicts=[theirs := ("p0", "p0b", True)])
    judge.goto(f"/matches?left={members}")
    expect(judge.locator("main")).to_contain_text("19 more verdicts, including at least 2 “same” and 3 “different”.")
    judge.goto(f"/review?left={members}")
    seen = []
    for key in "skds":
        seen.append(asked(judge))
        press(judge, key)
    for pair in reversed(seen):
        press(judge, "u")
        assert asked(judge) == pair
    assert given(client, members) == [theirs] and judge.locator("[aria-keyshortcuts=U]").count() == 0


def test_the_screen_learns_in_rounds_as_a_job_would_but_starts_none(judge, client, members):
    jobs = client.jobs.list(limit=1)[0].id
    judge.goto(f"/review?left={members}")
    for _ in range(10):
        press(judge, "s" if are_same(*asked(judge)) else "d")
    rows = [row.split() for row in judge.locator(".estimates tr").all_inner_texts()[1:]]
    assert [row[0] for row in rows] == ["0", "10"] and int(rows[1][-1]) <= int(rows[0][-1])
    assert client.jobs.list(limit=1)[0].id == jobs
    assert judge.locator("pre").text_content() == f"nearsay match {members} --field street --field born"
    client.corpora.add("review-twin", people(90)).wait(120)
    client.verdicts.add("review-twin", verdicts=given(client, members))
    client.matches.find("review-twin", fields=FIELDS).wait(120)
    (question,) = client.matches.ask("review-twin", limit=1)
    assert asked(judge) == (question.id, question.match_id)


def test_a_double_click_a_held_key_or_back_records_nothing_more(judge, client, members):
    judge.goto(f"/review?left={members}")
    first, box = asked(judge), judge.get_by_role("button", name="Same").bounding_box()
    judge.mouse.move(box["x"] + 5, box["y"] + 5)
    with judge.expect_navigation():
        judge.mouse.down()
        judge.mouse.up()
    # The second half of the double click lands on the next pair.
    judge.mouse.down(click_count=2)
    judge.mouse.up(click_count=2)
    second = asked(judge)
    with judge.expect_navigation():
        judge.keyboard.down("d")
    judge.keyboard.down("d")
    judge.keyboard.up("d")
    third = asked(judge)
    judge.go_back()
    judge.go_back()
    assert asked(judge) == third
    assert given(client, members) == [(*first, True), (*second, False)]


def test_only_the_write_tokens_cookie_with_the_pages_own_form_gives_a_verdict(server, client, members):
    reader, writer = server.caller(), server.caller()
    reader.get("/", params={"token": server.read_token})
    writer.get("/", params={"token": server.write_token})
    key = re.search(r'name="key" value="(\w+)"', writer.get("/review", params={"left": members}).text)[1]
    assert key not in reader.get("/review", params={"left": members}).text
    pair = {"left": members, "id": "p0", "match_id": "p1"}

    def post(caller, answer="same", **form):
        return caller.post("/review", params=pair | {"next": "//localhost/"}, data={"answer": answer, **form})

    refused = [post(server.caller(), key=key), post(reader, key=key), post(writer), post(writer, key=key[1:])]
    assert [response.status_code for response in refused] == [401, 403, 403, 403] and not given(client, members)
    assert [post(writer, key=key).headers["Location"] for _ in range(2)] == ["/", "/"]
    opposite = post(writer, "different", key=key)
    assert opposite.status_code == 409 and "contradicts" in opposite.text
    assert writer.delete(f"/v1/corpora/{members}/verdicts", params=pair).status_code == 403
    assert writer.post("/v1/jobs", json={"kind": "match", "arguments": {"left": members}}).status_code == 403
    assert given(client, members) == [("p0", "p1", True)]
