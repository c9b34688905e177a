"""The pages that label a text and list suspect labels, and the routes behind the second."""

import csv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browsing import fits, follow

with (Path(__file__).parents[2] / "docs" / "support.csv").open() as stream:
    ROWS = [row for row in csv.DictReader(stream) if row["queue"]]
MARKUP = "<img src=x> My parcel has still not arrived"
MAIL = "Hi team,\n\nI forgot my password.\n\nKind regards,\nAnna Berg\nBilling\n\n> Your refund was sent.\n"


@pytest.fixture(scope="module")
def desk(live):
    rows = [
        {"text": row["body"], "queue": row["queue"], "channel": ["mail", "chat"][at % 2]} for at, row in enumerate(ROWS)
    ]
    return live.indexed("page-desk", [*rows, {"text": "Is the shop open on Sundays?"}])


@pytest.fixture(scope="module")
def mislabelled(live):
    rows = [
        {"text": row["body"], "channel": "chat", "queue": row["queue"], "tags": [row["queue"], "open"]} for row in ROWS
    ]
    wrong = [{"text": MARKUP, "queue": "billing"}, {"text": "I need to reset my password", "queue": "shipping"}]
    return live.indexed("page-mislabelled", [*rows, *wrong, {"text": "Where is the car park?"}])


def ask(tab, text):
    tab.get_by_role("textbox", name="Text").fill(text)
    follow(tab, tab.get_by_role("button", name="Label"))


def test_the_best_predicted_key_is_offered_and_the_form_survives_a_change_of_index(tab, desk, mislabelled, tickets):
    tab.goto(f"/label?index={desk}")
    expect(tab.get_by_label("Predict")).to_have_value("queue")
    tab.goto(f"/label?index={mislabelled}&key=queue")
    tab.get_by_label("Index").select_option(desk)
    ask(tab, MAIL)
    expect(tab.get_by_label("Predict")).to_have_value("queue")
    expect(tab.get_by_role("textbox", name="Text")).to_have_value(MAIL)
    expect(tab.locator(".answer h1 bdi")).to_have_text("account")
    expect(tab.get_by_role("status")).to_have_text("Only this part was read: I forgot my password.")
    tab.get_by_label("Index").select_option(tickets)
    follow(tab, tab.get_by_role("button", name="Label"))
    expect(tab.get_by_role("status").first).to_have_text("These texts have no queue, so this predicts topic.")


def test_a_key_with_two_values_is_not_offered_just_because_it_is_easiest(tab, live, name):
    rows = [{"text": row["body"], "queue": row["queue"], "paid": row["queue"] == "billing"} for row in ROWS]
    tab.goto(f"/label?index={live.indexed(name, rows)}")
    expect(tab.get_by_label("Predict")).to_have_value("queue")


def test_a_thread_too_long_for_an_address_is_labelled(tab, desk):
    tab.goto(f"/label?index={desk}")
    ask(tab, MAIL + "> " + "Your refund was sent. " * 3500)
    expect(tab.locator(".answer h1 bdi")).to_have_text("account")


def test_no_label_fits_an_off_topic_text_and_a_close_call_shows_both_sides(tab, live, name):
    rows = [{"text": row["body"], "queue": row["queue"]} for row in ROWS[::3]]
    rows += [{"text": "My voucher was rejected", "queue": queue} for queue in ("billing", "shipping")]
    tab.goto(f"/label?index={live.indexed(name, rows)}")
    ask(tab, "Who won the football match?")
    expect(tab.locator(".answer h1")).to_have_text("No label fits")
    assert tab.locator(".hit").count() == 0
    tab.set_viewport_size({"width": 340, "height": 700})
    ask(tab, "The voucher was rejected")
    expect(tab.locator(".answer")).to_contain_text("A close call")
    assert sorted(tab.locator(".group h2").all_text_contents()) == ["For billing", "For shipping"]
    assert (tab.locator(".hit").count(), fits(tab)) == (6, True)


def test_each_tag_is_shown_with_its_evidence(tab, mislabelled):
    tab.goto(f"/label?index={mislabelled}&key=tags&q=I forgot my password")
    assert sorted(tab.locator(".group:has(.hit) h2").all_text_contents()) == ["For account", "For open"]


@pytest.mark.parametrize("page", ["/label", "/label/suspects"])
def test_a_missing_index_is_not_found(tab, page):
    assert tab.goto(f"{page}?index=nowhere").status == 404
    expect(tab.locator("main")).to_contain_text("nowhere")


def test_suspects_are_listed_worst_first_and_can_be_searched(tab, client, mislabelled):
    tab.goto(f"/label?index={mislabelled}")
    follow(tab, tab.get_by_role("link", name="Suspect labels"))
    expect(tab.locator("pre")).to_contain_text(f"nearsay labels suspects {mislabelled}")
    client.labels.suspects.find(mislabelled, label="queue").wait(120)
    found = [each.text for each in client.labels.suspects.list(mislabelled)]
    tab.set_viewport_size({"width": 340, "height": 700})
    tab.goto(f"/label/suspects?index={mislabelled}&limit=1")
    expect(tab.get_by_role("heading")).to_have_text(f"{len(found)} texts whose queue may be wrong")
    follow(tab, tab.get_by_role("link", name="Next"))
    expect(tab.locator(".text")).to_have_text(found[1])
    tab.get_by_role("searchbox").fill("arrived billing")
    follow(tab, tab.get_by_role("button", name="Show"))
    expect(tab.locator(".cards li").first).to_contain_text(f"{MARKUP} Labelled billing, but looks like shipping")
    assert "password" not in tab.locator(".cards").text_content()
    assert (tab.locator("img").count(), fits(tab)) == (0, True)


def test_both_lists_are_made_and_read_over_http(api, server, desk, client):
    for task in ("suspects", "next"):
        started = api.post(
            "/v1/jobs", json={"kind": f"labels.{task}", "arguments": {"index": desk, "label": "channel"}}
        )
        client.jobs.get(started.json()["id"]).wait(120)
        page = server.caller(server.read_token).get(f"/v1/indexes/{desk}/labels/{task}").json()
        assert page["items"] == [vars(each) for each in getattr(client.labels, task).list(desk)] != []
