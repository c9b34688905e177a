"""The pages that people watch: jobs, the overview, topics and reports, also while things go wrong."""

import pytest
from playwright.sync_api import expect

from browsing import fits, follow, tab_to
from deployment import EmbeddedDeployment
from evaluation import graded

OLD = ("where is my refund for the order", "I lost my bank card and pin")


def test_new_jobs_appear_and_counts_follow_the_rows_without_taking_the_keyboards_focus(tab, live, name):
    live.client.corpora.add(name, ["first"]).wait(60)
    tab.goto("/jobs")
    listed = tab.frame_locator("iframe")
    tab_to(tab, "Failed")
    with live.connect() as connection, connection.transaction():
        connection.execute("SELECT FROM nearsay.corpus WHERE name = %s FOR UPDATE", [name])
        job = live.client.corpora.add(name, ["second", *[" "] * 9])
        entry = listed.locator(f"#job-{job.id}")
        expect(entry).to_be_visible()
        expect(listed.locator("#counts")).not_to_contain_text("0 running, 0 queued")
    expect(entry.locator(".badge")).to_have_text("succeeded")
    expect(listed.locator("#counts")).to_contain_text("0 running, 0 queued")
    expect(entry).to_contain_text("added 1")
    expect(entry.locator(".warning")).to_have_text(job.wait()["warnings"])
    assert tab.evaluate("document.activeElement.textContent") == "Failed"
    follow(tab, tab.get_by_role("link", name="Pause"))
    expect(tab.locator(f"#job-{job.id}")).to_be_visible()
    assert tab.locator("iframe, meta[http-equiv=refresh]").count() == 0


def test_a_long_jobs_progress_moves_and_its_messages_are_whole_and_not_json(tab, live, name):
    live.indexed(name, [{"text": "a card", "shop": {"tier": "gold"}}])
    job = live.client.duplicates.find(name, where={"shop": {"tier": {"$in": ["gold", long := "x" * 300]}}})
    job.wait(60)
    tab.goto("/jobs")
    entry = tab.frame_locator("iframe").locator(f"#job-{job.id}")
    expect(entry).to_contain_text(f"where shop (tier ($in (gold, {long})))")
    assert entry.inner_text().count(name) == 1
    # The job is put back in progress, with a step that no worker takes up.
    live.sql("INSERT INTO nearsay.job_step (job_id, stage, not_before) VALUES (%s, 99, 'infinity')", job.id)
    live.sql("UPDATE nearsay.job SET state = 'running', finished_at = NULL WHERE id = %s", job.id)
    try:
        for share in (0.2, 0.9):
            live.sql("UPDATE nearsay.job_step SET progress = %s WHERE job_id = %s AND stage = 99", share, job.id)
            assert job.status().progress == pytest.approx(share)
            expect(entry.locator("progress")).to_have_attribute("value", str(job.status().progress))
    finally:
        job.cancel()


def test_the_overview_shows_a_lagging_table(browser, serve, fresh):
    idle = fresh()
    idle.sql("CREATE TABLE notes (id int PRIMARY KEY, text text)")
    idle.client.corpora.follow("notes", "notes")
    idle.sql("INSERT INTO notes VALUES (1, 'lost card'), (2, 'late fee')")
    idle.sql("UPDATE nearsay.follow_log SET logged_at = now() - interval '5 min'")
    with serve(idle.environment) as server, browser.new_page(base_url=server.url) as tab:
        tab.goto(f"/?token={server.read_token}")
        tab.goto("/overview")
        expect(tab.locator(".corpus .cause")).to_contain_text("waiting, 5 min")
        tab.goto("/jobs")
        expect(tab.frame_locator("iframe").get_by_role("alert")).to_contain_text("No worker is alive")


def test_pages_say_that_the_database_is_down_and_recover_by_themselves(browser, serve, new_home, tmp_path):
    live = EmbeddedDeployment(new_home(), tmp_path)
    try:
        with serve(live.environment) as server, browser.new_page(base_url=server.url) as tab:
            tab.goto(f"/?token={server.read_token}")
            live.servers.stop()
            assert tab.goto("/compare?a=lost+card&b=lost+cards").status == 503
            expect(tab.get_by_role("heading")).to_have_text("The database is out of reach")
            expect(tab.get_by_role("alert")).to_contain_text("nearsay up")
            live.json("compare", "card", "fee")
            expect(tab.locator(".answer")).to_be_visible()
    finally:
        live.close()


def test_a_drop_that_the_texts_caused_is_on_the_overview_and_its_report_says_what_happened(tab, live, client, name):
    live.indexed(name, graded.records(), space=graded.import_space(live, name))
    client.schedules.add(name, "0 0 29 2 *", index=name, rebuild=True, label="topic", sample=60)
    (good,) = map(client.runs.show, client.schedules.run(name).wait(90)["runs"])
    client.corpora.add(name, graded.mislabelled(40)).wait(60)
    result = client.schedules.run(name).wait(90)
    bad = next(run for run in map(client.runs.show, result["runs"]) if run.index == f"{name}@2")
    lead = f"The first hit is right for {bad.top_hit:.0%} of queries, down from {good.top_hit:.0%}."
    tab.goto("/overview")
    warning = tab.get_by_role("alert").filter(has_text=name)
    expect(warning).to_contain_text(lead)
    follow(tab, warning.get_by_role("link"))
    expect(tab.locator(".headline")).to_have_text(f"Flagged. {lead}")
    for said in (f"40 texts were added since run {good.run}", f"The version in use, {name}@1, is as bad"):
        expect(tab.locator("#verdict")).to_contain_text(said)
    asked, found = (part.split("”")[0] for part in tab.locator(".miss strong").first.inner_text().split("“")[1:])
    assert asked != found and {asked, found} <= set(graded.TOPICS)

    client.indexes.promote(name)
    client.schedules.run(name).wait(90)
    client.schedules.remove(name)
    tab.goto("/overview")
    expect(warning).to_have_count(0)
    tab.goto(listing := f"/reports?before={result['report'] + 1}")
    follow(tab, tab.locator(".entry a").first)
    follow(tab, tab.get_by_role("link", name="All reports"))
    assert tab.url.endswith(listing)


def test_new_topics_come_first_with_their_date_and_the_way_back_keeps_the_page(tab, live, name):
    old = [{"text": f"{what} {n}", "day": f"2025-0{1 + n % 2 * 2}-05"} for n in range(60) for what in OLD]
    new = [{"text": f"the app crashes on start {n}", "day": "2025-03-09"} for n in range(25)]
    live.indexed(name, old + new)
    live.client.topics.find(name, topics=3, date_key="day", since="2025-03-01").wait(60)
    tab.set_viewport_size({"width": 340, "height": 700})
    tab.goto(f"/topics?index={name}&limit=1")
    expect(tab.get_by_role("status")).to_contain_text("Since 2025-03-01: 1 new and 0 growing")
    expect(tab.locator(".topic")).to_contain_text("New: 25 since 2025-03-01")
    assert fits(tab)
    follow(tab, tab.get_by_role("link", name="Next", exact=True))
    second = tab.locator(".topic").inner_text()
    follow(tab, tab.locator(".topic a"))
    follow(tab, tab.get_by_role("link", name="All topics"))
    assert tab.locator(".topic").inner_text() == second
