"""Keys that hold lists of tags, and keys with few examples."""

import csv
import json
import random

import numpy as np
import pytest

from deployment import eventually
from nearsay.algorithms import tagging
from nearsay.classification.neighbourhood import Labels, Voters
from nearsay.indexes.index import find_index
from nearsay.search import engine
from nearsay.search.searched import IndexBags

WORDS = {
    "card": ["card", "visa"],
    "fraud": ["stolen", "scam"],
    "travel": ["abroad", "holiday"],
    "loan": ["loan", "mortgage"],
    "app": ["app", "website"],
}
FILLERS = ["please", "today", "again", "my", "about", "question", "problem", "new", "old", "urgent", "still", "now"]


def tagged(count, seed):
    """A text has a word for each of its tags, which come in any order."""
    rng, rows = random.Random(seed), []
    for at in range(count):
        tags = rng.sample([*WORDS], rng.randint(1, 3))
        words = [*(rng.choice(WORDS[tag]) for tag in tags), *rng.sample(FILLERS, 3)]
        objects = [{"id": len(tag), "name": tag} for tag in tags]
        rows.append(
            {
                "id": str(at),
                "text": " ".join(rng.sample(words, len(words))),
                "tags": tags,
                "labels": objects,
                "odd": at % 2,
            }
        )
    return rows


@pytest.fixture(scope="module")
def index(live):
    return live.indexed("tagged", tagged(300, 0))


@pytest.mark.parametrize(("key", "where"), [("tags", None), ("labels.name", None), ("tags", {"odd": 1})])
def test_each_tag_has_its_own_confidence_and_evidence(agreed, index, key, where):
    rows = tagged(20, 1)
    *answers, off_topic, empty = agreed(
        index, [*(row["text"] for row in rows), "who won the football", ""], key, None, where
    )
    right = sum({tag.label for tag in each.tags} == {*row["tags"]} for each, row in zip(answers, rows, strict=True))
    # Under a filter there is only the vote, without the regression.
    assert right >= (16 if where else 20)
    stored = {row["id"]: row["tags"] for row in tagged(300, 0)}
    for answer in answers:
        confidences = [each.confidence for each in (*answer.tags, *answer.alternatives)]
        assert (answer.label, confidences) == (answer.tags[0].label, sorted(confidences, reverse=True))
        assert {each.label for each in answer.evidence} == {tag.label for tag in answer.tags}
        assert all(each.label in stored[each.id] for each in answer.evidence)
    assert (off_topic.label, off_topic.tags, empty.label) == (None, [], None)


def test_the_least_confidence_chooses_the_tags(agreed, index):
    (every,), (none,) = (agreed(index, ["stolen card"], "tags", least) for least in (0, 1))
    assert (len(every.tags) > 2, none.tags, none.alternatives) == (True, [], every.tags[:3])


def test_the_regression_is_scikit_learns():
    linear = pytest.importorskip("sklearn.linear_model")
    rng = np.random.default_rng(0)
    dense = np.column_stack([rng.random((200, 6)) * (rng.random((200, 6)) < 0.5), np.ones(200)])
    applies = dense[:, :2] + rng.normal(0, 0.3, (200, 2)) > 0.4
    values = tagging.Sparse(*np.nonzero(dense), dense[dense != 0], dense.shape)
    odds = values.times(tagging.learned_weights(values, applies, np.arange(200)))
    for ours, wanted in zip(odds.T, applies.T, strict=True):
        fitted = linear.LogisticRegression(C=40, tol=1e-8).fit(dense[:, :-1], wanted)
        assert ours == pytest.approx(fitted.decision_function(dense[:, :-1]), abs=0.02)


def test_a_run_gives_the_f1_of_the_tags(live, client, index, name):
    queries = [("stolen card", ["card", "fraud"]), ("loan abroad", ["loan"]), ("the website", ["app", "card"])]
    client.datasets.add_queries(name, dict(queries)).wait(120)
    (run,) = client.evaluate(name, indexes=[index], label="tags", classify=True).wait(120)["runs"]
    run = client.runs.show(run)
    # Of five tags given and five wanted, four are the same.
    assert (run.accuracy, run.classification["tag_f1"]) == pytest.approx((1 / 3, 0.8))
    assert "tags' F1" in live.run("runs", "show", run.run).stdout


def test_a_run_on_the_indexs_own_texts_is_not_flattered_by_what_was_learned(live, client, name):
    rng = random.Random(0)
    rows = [{"text": " ".join(rng.sample(FILLERS, 6)), "tags": rng.sample([*WORDS], 2)} for _ in range(120)]
    (run,) = client.evaluate(indexes=[live.indexed(name, rows)], label="tags", classify=True).wait(120)["runs"]
    run = client.runs.show(run)
    assert (run.scored, run.classification["tag_f1"] < 0.5) == (len({json.dumps(row) for row in rows}), True)


def test_the_command_prints_tags_and_writes_them(live, index, tmp_path):
    printed = live.run("classify", index, "stolen card", "--label", "tags").stdout.splitlines()
    assert {tuple(line.split()[1:]) for line in printed[1:3]} == {("card", "yes"), ("fraud", "yes")}
    live.run("classify", index, "stolen card", "--label", "tags", "--store", "--output", tmp_path / "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").open(encoding="utf-8-sig"))
    assert sorted(json.loads(row["tags"])) == ["card", "fraud"]


def test_a_tag_leaves_stored_answers_with_its_last_text(live, client, name):
    live.indexed(name, rows := tagged(80, 2))
    client.classifications.start(name, ["stolen card"], label="tags").wait(120)
    client.corpora.remove(name, [row["id"] for row in rows if "fraud" in row["tags"]]).wait(120)
    eventually(lambda: "fraud" not in str([*client.classifications.list(name)]))
    (answer,) = client.classifications.list(name)
    assert (answer.label, [vars(tag) for tag in answer.tags]) == (
        "card",
        [{"label": "card", "confidence": answer.confidence}],
    )


def test_with_few_examples_a_labels_name_counts_in_both_runtimes(live, agreed, name):
    """The examples of a label have nothing in common but that each hints at its name."""
    kinds = {
        "fruit": "apple banana cherry mango",
        "vehicle": "truck bus car van",
        "animal": "horse cat dog sheep",
        "colour": "purple green red yellow",
        "musicInstrument": "violin piano guitar drum",
        "job": "nurse teacher lawyer chef",
        "bad_weather": "rain snow storm fog",
        "sport": "tennis football golf rugby",
        "drink": "beer tea wine coffee",
    }
    rng = random.Random(0)
    rows = [
        {"text": f"{word} {rng.choice(FILLERS)} {rng.choice(FILLERS)}", "kind": kind}
        for kind, words in kinds.items()
        for word in words.split()
    ]
    live.indexed(name, rows)
    (stored,) = live.sql(
        "SELECT second_look FROM nearsay.calibration c JOIN nearsay.index_version i ON i.id = index_id "
        "WHERE name = %s AND key = 'kind'", name,
    )  # fmt: skip
    assert stored["second_look"]
    answers = agreed(name, ["an instrument please", "my old vehicle", "weather today", "lemon", "!"], "kind")
    assert [each.label for each in answers[:3]] == ["musicInstrument", "vehicle", "bad_weather"]


def test_a_job_of_several_parts_gives_the_same_tags(client, index):
    client.classifications.start(index, ["stolen card", *[""] * engine.QUERIES, "stolen card"], label="tags").wait(120)
    stored = [each.tags for each in client.classifications.list(index, containing="stolen fraud")]
    assert stored == [client.classify(index, "stolen card", label="tags").tags] * 2


def test_voters_that_a_retried_job_pins_again_are_not_read_from_memory(live, index):
    (row,) = live.sql("SELECT max(id) AS job FROM nearsay.job WHERE state = 'succeeded'")
    db, job = live.client._service.db, row["job"]

    def pinned_and_read(label):
        with db.transaction() as tx:
            tx.run("INSERT INTO workspace VALUES (%(job)s)", job=job)
            pin = "INSERT INTO pinned_label SELECT %(job)s, bag, seq, id, %(label)s FROM {i}_text"
            tx.run(find_index(db, tx, index).sql(pin), job=job, label=label)
            voters = Voters.pinned(opened := find_index(db, tx, index), job)
            names = Labels(IndexBags(opened, voters.condition), voters, None).names
            tx.run("DELETE FROM workspace WHERE job_id = %(job)s", job=job)
        return names

    assert [pinned_and_read(label) for label in ("first", "second")] == [["first"], ["second"]]
