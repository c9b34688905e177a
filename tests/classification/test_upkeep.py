"""`labels suspects` and `labels next`."""

import csv
import json
import random

import numpy as np
import pytest

import nearsay
from deployment import eventually
from nearsay.algorithms.bags import Lists, directions
from nearsay.algorithms.covering import best_examples
from nearsay.algorithms.suspicion import label_chances

SUBJECTS = {
    "shipping": "parcel courier delivery tracking package shipment",
    "billing": "invoice refund payment charge receipt price",
    "account": "password login username profile email sign",
}


def tickets(count, seed=0):
    rng, queues = random.Random(seed), [[*SUBJECTS][at % 3] for at in range(count)]
    return [
        {
            "id": f"{at:03}",
            "text": " ".join(rng.sample(SUBJECTS[queue].split(), 3)) + f" order {at}",
            "queue": queue,
            "odd": at % 2,
        }
        for at, queue in enumerate(queues)
    ]


def suspects(client, index, **options):
    client.labels.suspects.find(index, **{"label": "queue", **options}).wait(120)
    return [*client.labels.suspects.list(index)]


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [*csv.DictReader(file)]


def save(path, rows):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])


@pytest.mark.parametrize("seed", range(5))
def test_the_picks_are_those_of_a_plain_greedy_search(seed):
    rng = np.random.default_rng(seed)
    vectors, nearness, weights = directions(rng.normal(size=(60, 5)))[0], rng.random(60) / 2, 1 + rng.random(60)
    picks, nearest_pick = best_examples(vectors, nearness, weights, 8, lambda _: None)
    cosines, best = vectors @ vectors.T, nearness
    for pick in picks:
        assert pick == (np.maximum(cosines, best) @ weights).argmax()
        best = np.maximum(best, cosines[pick])
    assert (nearest_pick + 1).tolist() == np.vstack([nearness, cosines[picks]]).argmax(axis=0).tolist()


def test_a_given_label_is_a_witness_that_is_right_nineteen_times_in_twenty():
    chances = label_chances(
        np.log([19.0, 1, 1, 1]), np.array([0, 1, 0.5, 0.5]), Lists(np.arange(4), np.array([2, 2])), 2
    )
    assert chances == pytest.approx([0.5] * 4)


def test_wrong_labels_come_first_and_leave_as_they_are_corrected(live, client, name, tmp_path):
    rows, wrong = tickets(90), {"000": "billing", "031": "account", "062": "shipping"}
    copies = [rows[4] | {"id": f"copy{n}", "queue": "billing" if n else "account"} for n in range(6)]
    odd = [
        rows[7] | {"id": "typo", "text": "refund my invoice payment", "queue": "biling"},
        {"id": "empty", "text": "?", "queue": "billing"},
    ]
    live.indexed(name, [*(row | {"queue": wrong.get(row["id"], row["queue"])} for row in rows), *copies, *odd])
    found = suspects(client, name, label="Queue")
    expected = {id: (label, rows[int(id)]["queue"]) for id, label in wrong.items()}
    assert {each.id: (each.label, each.suggested) for each in found} == expected | {
        "copy0": ("account", "billing"),
        "typo": ("biling", "billing"),
    }
    assert [each.confidence for each in found] == sorted((each.confidence for each in found), reverse=True)
    assert [each.id for each in client.labels.suspects.list(name, containing="biling")] == ["typo"]
    assert {each.id for each in suspects(client, name, where={"odd": 1})} == {"031", "typo"}

    printed = live.json("labels", "suspects", name, "--label", "queue", "--output", sheet := tmp_path / "sheet.csv")
    assert printed == [vars(each) for each in found]
    cells = read(sheet)
    assert [*cells[0]] == ["id", "text", "queue", "suggested", "confidence", "odd"]
    save(sheet, [row | {"queue": row["suggested"]} for row in cells[1:]])
    live.json("corpus", "add", name, sheet)
    assert [*client.labels.suspects.list(name)] == found[:1]
    assert live.json("labels", "suspects", name, "--stored", "--count")["count"] == 1


def test_labels_spelled_two_ways_are_named_and_the_summary_counts_only_likely_mistakes(live, client, name):
    rows = tickets(60)
    rows[0]["queue"], rows[1]["queue"] = "SHIPPING", "billing "
    mixed = {
        "parcel courier refund": "billing",
        "invoice refund login": "account",
        "password login parcel": "shipping",
        "courier invoice": "account",
    }
    rows += [{"text": text, "queue": queue} for text, queue in mixed.items()]
    client.corpora.add(name, rows)
    (warning,) = client.indexes.build(name, corpus=name).wait(120)["warnings"]
    assert "'queue' differ only in case or spaces ('SHIPPING' and 'shipping'; 'billing' and 'billing ')" in warning
    said = live.run("labels", "suspects", name, "--label", "queue").stderr
    chances = [each["confidence"] for each in live.json("labels", "suspects", name, "--label", "Queue", "--stored")]
    likely = sum(chance >= 0.5 for chance in chances)
    assert 0 < likely < len(chances) and said.count(warning) == 1
    assert f"{likely} of 64 labels are probably wrong; {len(chances)} are in some doubt" in said
    assert "is for --label 'queue'" in live.refusal("labels", "suspects", name, "--label", "odd", "--stored")


def test_a_suggestion_is_erased_with_the_last_text_that_has_it(live, client, name):
    rows = tickets(30)
    live.indexed(name, [rows[0] | {"queue": "billing"}, *rows[1:]])
    assert suspects(client, name)[0].suggested == "shipping"
    client.corpora.remove(name, [row["id"] for row in rows[3::3]]).wait(120)
    eventually(lambda: not client.labels.suspects.count(name, containing="shipping"))


def test_a_wrong_tag_and_a_missing_one_are_found(live, client, name):
    rng, rows = random.Random(0), []
    for at in range(150):
        tags = sorted(rng.sample([*SUBJECTS], rng.randint(1, 2)))
        rows.append(
            {
                "id": str(at),
                "text": " ".join(word for tag in tags for word in rng.sample(SUBJECTS[tag].split(), 3)),
                "queue": tags,
            }
        )
    rows += [
        {"id": "extra", "text": "parcel courier tracking delivery", "queue": ["billing", "shipping"]},
        {"id": "lacking", "text": "invoice refund price password login profile email", "queue": ["billing"]},
    ]
    found = {each.id: json.loads(each.suggested) for each in suspects(client, live.indexed(name, rows))[:2]}
    assert found == {"extra": ["shipping"], "lacking": ["account", "billing"]}


def test_the_next_texts_differ_from_each_other_and_from_the_labelled_ones(live, client, name, tmp_path):
    rows = [row | {"text": "= " + row["text"]} for row in tickets(60)]
    truth = {row["id"]: row.pop("queue") for row in rows}
    live.indexed(name, [*rows, rows[0] | {"id": "copy"}, {"id": "empty", "text": "?"}])
    done = live.run(
        "labels", "next", name, "--label", "queue", "--limit", 3, "--output", sheet := tmp_path / "next.csv"
    )
    assert "no text has a label under 'queue' yet" in done.stderr
    assert {truth[row["id"]] for row in read(sheet)} == {*SUBJECTS}
    everything = [*client.labels.next.list(name)]
    assert (len(everything), sum(each.similar for each in everything)) == (60, 61)

    *filled, skipped = read(sheet)
    save(sheet, [*(row | {"queue": truth[row["id"]]} for row in filled), skipped])
    live.json("corpus", "add", name, sheet)
    assert [each.id for each in client.labels.next.list(name)] == [each.id for each in everything[2:]]
    assert {row["text"][0] for row in live.sql("SELECT text FROM nearsay.texts WHERE corpus = %s", name)} == {"=", "?"}
    (first,) = live.json("labels", "next", name, "--label", "queue", "--limit", 1)
    assert truth[first["id"]] == truth[skipped["id"]]
    client.labels.next.find(name, label="queue", where={"odd": 1}).wait(120)
    assert {each.metadata["odd"] for each in client.labels.next.list(name)} == {1}


def test_mistakes_are_named_and_nothing_to_list_is_no_error(live, client, name):
    live.indexed(name, tickets(1))
    with pytest.raises(nearsay.NotFoundError, match="run `nearsay labels suspects`"):
        client.labels.suspects.show(name)
    assert "choose from odd, queue" in live.refusal("labels", "suspects", name, "--label", "team")
    assert "--label is missing" in live.refusal("labels", "next", name)
    assert (suspects(client, name), client.labels.next.find(name, label="queue").wait(120)["texts"]) == ([], 0)
