"""Which metadata values are labels."""

import json

import pytest

import nearsay
import toy_teacher

BLANKS = ["", " " * 12, "\t\n", "\u00a0\u3000", [], {}, [""], [" ", None], "[]", None]


@pytest.fixture(scope="module")
def index(live):
    """The texts without a label are the ones most like the query "card declined"."""
    blank = [
        {"id": f"blank{n}", "text": f"card declined {'again ' * n}", "metadata": {"team": no, "a": {"team": no}}}
        for n, no in enumerate(BLANKS)
    ]
    labelled = [{**row, "a": {"team": row["team"]}} for row in toy_teacher.tickets(240)]
    return live.indexed("blank-labels", [*blank, *labelled])


@pytest.mark.parametrize(
    ("value", "label"),
    [*((no, None) for no in BLANKS), (0, "0"), (False, "false"), (",", ","), ("null", "null"), (["a"], '["a"]')],
)
def test_only_a_value_that_says_something_is_a_label(client, value, label):
    with client._service.db.snapshot() as tx:
        assert tx.optional(str, "SELECT _label(%(given)s::jsonb, 'k')", given=json.dumps({"k": value})) == label


@pytest.mark.parametrize("key", ["team", "a.team"])
def test_blank_values_do_not_vote_under_a_plain_or_a_nested_key(live, index, key):
    one = live.client.classify(index, "card declined", label=key)
    many = live.client.classify_many(index, ["card declined"] * 200, label=key)[0]
    (in_sql,) = live.sql("SELECT * FROM nearsay.classify(%s, 'card declined', %s)", index, key)
    assert {one.label, *(each.label for each in one.alternatives)} == set(toy_teacher.TEAMS)
    assert (one.label, one.calibrated) == (many.label, many.calibrated) == (in_sql["label"], True)
    assert live.client.classify(index, "apple river", label=key).label == "red"


def test_fitting_and_evaluating_take_nested_keys_and_ignore_blank_values(client, index, name):
    fit = client.spaces.build(name, corpus=index, method="fit", teacher="none", label="a.team").wait(120)
    assert fit["labels"] == len(toy_teacher.TEAMS)
    plain, nested = (
        client.runs.show(client.evaluate(indexes=[index], label=key).wait(120)["runs"][0]) for key in ("team", "a.team")
    )
    assert (nested.scored, nested.ndcg) == (240, plain.ndcg)


def test_a_key_with_only_blank_values_is_refused(live, name):
    live.indexed(name, [{"text": "lost card", "team": "  ", "shop": {"tier": "gold"}}])
    with pytest.raises(nearsay.InputError, match=r"key 'team'; its keys are 'shop', 'shop\.tier'"):
        live.client.classify(name, "card", label="team")


def test_classify_reports_its_corrections_and_can_do_without_them(live, index):
    client, typo = live.client, {"surgoen": "surgeon"}
    client.classifications.start(index, ["surgoen"], label="team").wait(120)
    in_sql = "SELECT * FROM nearsay.classify(%s, 'surgoen', 'team', correct => %s)"
    corrected, as_typed = (client.classify(index, "surgoen", label="team", correct=on) for on in (True, False))
    assert corrected.corrections == next(client.classifications.list(index)).corrections == typo
    assert corrected.evidence == client.classify(index, "surgeon", label="team").evidence != as_typed.evidence
    for on, answer in ((True, corrected), (False, as_typed)):
        (row,) = live.sql(in_sql, index, on)
        assert (row["corrections"], row["evidence"][0]["id"]) == (typo if on else {}, answer.evidence[0].id)
    assert "corrected surgoen to surgeon" in live.run("classify", index, "surgoen", "--label", "team").stderr
    assert live.json("classify", index, "surgoen", "--label", "team", "--no-correct", "--store")["corrections"] == {}
