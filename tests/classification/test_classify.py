import csv
import json
import math
import random
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import nearsay
from deployment import eventually
from nearsay.algorithms import voting
from nearsay.indexes.index import find_index
from nearsay.search import engine

WORDS = {
    "cards": "card pin contactless stolen expired wallet chip plastic",
    "loans": "loan mortgage interest borrow repay lender debt instalment",
    "travel": "flight hotel luggage airport passport ticket holiday visa",
}
SHARED = ["my", "the", "please", "help", "with", "today", "again", "about", "why", "problem"]
FOREIGN = ["photosynthesis converts sunlight in leaves", "a violin sonata by Brahms", "volcanoes erupt molten basalt"]


def tickets(count, seed, noise=0.0):
    """Made up. A word may stray from another team's, and with the chance `noise` a label is drawn at random."""
    rng, made = random.Random(seed), []
    for number in range(count):
        team = rng.choice([*WORDS])
        own = [rng.choice(WORDS[team if rng.random() < 0.8 else rng.choice([*WORDS])].split()) for _ in range(3)]
        label = rng.choice([*WORDS]) if rng.random() < noise else team
        made.append({"id": f"t{seed}-{number}", "text": " ".join([*own, *rng.sample(SHARED, 3)]), "team": label})
    return made


def texts(rows):
    return [row["text"] for row in rows]


@pytest.fixture(scope="module")
def index(live):
    extra = [
        *({"id": f"copy{n}", "text": "stolen wallet", "team": "cards" if n else "travel"} for n in range(70)),
        {"id": "unlabelled", "text": "stolen passport", "team": ""},
        {"id": "wordless", "text": "???", "team": "cards"},
    ]
    return live.indexed("routing", [{**row, "odd": n % 2} for n, row in enumerate([*tickets(600, 1), *extra])])


def in_sql(live, index, queries, key="team", least=None, where=None):
    statement = "SELECT c.* FROM unnest(%s::text[]) t, nearsay.classify(%s, t, %s, %s, %s) c"
    return live.sql(statement, queries, index, key, least, where and json.dumps(where))


def test_the_odds_are_those_of_plain_loops_over_searches(client, index):
    """Few texts pass the filter, so that all of them vote."""
    query, where = "borrow for a holiday please", {"odd": 1}
    client.corpora.add("few", [{**row, "odd": n % 2} for n, row in enumerate(tickets(40, 2))])
    client.indexes.build("few", corpus="few").wait(120)
    votes, best = defaultdict(float), defaultdict(lambda: defaultdict(float))
    for hit in client.search("few", query, 100, where=where, explain=True).hits:
        votes[team := hit.metadata["team"]] += math.exp(hit.score / voting.TEMPERATURE)
        for match in (match for match in hit.explanation if match.side == "a"):
            best[team][match.word] = max(best[team][match.word], match.similarity)
    with client._service.db.snapshot() as tx:
        lengths = find_index(client._service.db, tx, "few").words(query.split()).lexicon.length
    strengths = {
        team: voting.VOTE_WEIGHT * math.log(votes[team])
        + voting.COVER_WEIGHT * np.average([best[team][word] for word in query.split()], weights=lengths)
        for team in votes
    }
    first, second, third = sorted(strengths, key=strengths.get, reverse=True)
    found = client.classify("few", query, label="team", where=where)
    assert [found.label, *(other.label for other in found.alternatives)] == [first, second, third]
    ratio = found.alternatives[1].confidence / found.alternatives[0].confidence
    assert ratio == pytest.approx(math.exp(strengths[third] - strengths[second]), abs=0.005)


@pytest.mark.parametrize(("least", "where"), [(None, None), (0.9, {"odd": 1}), (None, {"odd": 7})])
def test_one_by_one_in_a_batch_and_in_sql_the_answers_are_the_same(live, client, index, least, where):
    queries = [*texts(tickets(20, 3)), *FOREIGN, "stolen wallet", "stolen passport", "mortgagge intrest", "!!!", ""]
    options = {"label": "team", "min_confidence": least, "where": where}
    many = client.classify_many(index, queries, **options)
    singles = [client.classify(index, text, **options) for text in queries]
    for single, batched, row in zip(singles, many, in_sql(live, index, queries, "team", least, where), strict=True):
        for other in (row, json.loads(json.dumps(batched, default=vars))):
            assert (other["label"], other["calibrated"]) == (single.label, True)
            assert other["confidence"] == pytest.approx(single.confidence, abs=2e-4)
            assert other["alternatives"] == [pytest.approx(vars(each), abs=2e-4) for each in single.alternatives]
            assert other["evidence"] == [pytest.approx(vars(each), abs=3e-5) for each in single.evidence]
    assert (many[-1].label, many[-1].confidence) == (None, 0)
    assert any(each.label for each in many) == (where != {"odd": 7})


def test_copies_are_one_witness_and_text_unlike_any_is_refused(client, index):
    found = client.classify(index, "stolen wallet", label="team")
    assert (found.label, found.evidence[0].id) == ("cards", "copy1")
    assert len({each.text for each in found.evidence}) == 3
    for refused in client.classify_many(index, FOREIGN, label="team", min_confidence=0.2):
        assert refused.label is None
        assert refused.alternatives[0].confidence == refused.confidence


def assert_calibrated(client, index, noise):
    asked = tickets(700, 4, noise)
    table = pd.DataFrame(client.classify_many(index, texts(asked), label="team"))
    right = table.label == [row["team"] for row in asked]
    assert table.calibrated.all()
    assert table.confidence.mean() == pytest.approx(right.mean(), abs=0.08)
    sure = table.confidence >= 0.9
    assert right[sure].sum() >= 0.9 * sure.sum()
    return sure.mean()


def test_confidences_follow_the_labels_through_refreshes_and_rebuilds(live, client, name):
    live.indexed(name, [{"id": row["id"], "text": row["text"]} for row in tickets(700, 6)])
    client.corpora.add(name, tickets(700, 6)).wait(120)
    assert assert_calibrated(client, name, 0) > 0.5
    client.corpora.add(name, [{**row, "id": f"t6-{n}"} for n, row in enumerate(tickets(700, 7, 0.4))]).wait(120)
    assert assert_calibrated(client, name, 0.4) < 0.02
    client.indexes.build(name, corpus=name).wait(120)
    assert assert_calibrated(client, name, 0.4) < 0.02


def test_a_space_fitted_to_noisy_labels_is_calibrated_on_texts_that_it_did_not_learn(live, client, name):
    client.corpora.add(name, tickets(1500, 8, 0.3))
    client.indexes.build(name, corpus=name, fit=True, label="team", teacher="none").wait(120)
    assert_calibrated(client, name, 0.3)
    (job,) = live.sql("SELECT nearsay.enqueue('calibrate', %s)", json.dumps({"index": name}))
    assert 100 < client.jobs.get(job["enqueue"]).wait(120)["held_out"]["team"] < 200
    queries = texts(tickets(10, 9))
    in_python = client.classify_many(name, queries, label="team")
    assert [row["confidence"] for row in in_sql(live, name, queries)] == pytest.approx(
        [each.confidence for each in in_python], abs=2e-4
    )


def test_an_index_from_before_calibration_gets_it_unasked(live, name):
    live.indexed(name, tickets(100, 10))
    live.sql(
        "UPDATE nearsay.calibration SET key = '', labelled = 0, curve = NULL, held_out = 0, changes = 1 "
        "WHERE index_id = (SELECT id FROM nearsay.index_version WHERE name = %s)",
        name,
    )
    eventually(lambda: in_sql(live, name, ["stolen card"])[0]["calibrated"], 120)


def test_a_job_stores_the_same_answers_in_order(live, client, index, monkeypatch):
    monkeypatch.setattr(engine, "QUERIES", 20)
    asked = tickets(50, 11)
    result = client.classifications.start(index, pd.DataFrame(asked), label="team", min_confidence=0.9).wait(120)
    stored = [*client.classifications.list(index)]
    direct = client.classify_many(index, texts(asked), label="team", min_confidence=0.9)
    assert [(each.query_id, each.metadata["team"]) for each in stored] == [(row["id"], row["team"]) for row in asked]
    assert [(each.label, each.evidence[0].id) for each in stored] == [(d.label, d.evidence[0].id) for d in direct]
    assert 0 < result["answered"] == sum(each.label is not None for each in direct) < result["texts"] == 50
    shown = live.sql("SELECT id, label FROM nearsay.classifications WHERE index = %s", index)
    assert {row["id"]: row["label"] for row in shown} == {each.query_id: each.label for each in stored}


def test_the_command_writes_a_files_own_columns_beside_the_answers(live, index, tmp_path):
    queries, output = tmp_path / "new.csv", tmp_path / "routed.csv"
    queries.write_text(f"id,text,label\n007,stolen card pin,=old\n008,{FOREIGN[0]},\n")
    command = ("classify", index, "--label", "team", "--queries", queries, "--min-confidence", 0.5)
    printed = live.run(*command, "--json", "--output", output).stdout
    rows = [*csv.DictReader(output.open(encoding="utf-8-sig"))]
    assert [(row["id"], row["label"]) for row in rows] == [("007", "cards"), ("008", "")]
    assert rows[0]["input_label"].endswith("=old")
    assert [json.loads(line)["label"] for line in printed.splitlines()] == ["cards", None]
    assert live.run(*command, "--store", "--json").stdout == printed
    assert "cannot write" in live.refusal(*command, "--output", tmp_path / "absent" / "out.csv")


def test_mistakes_are_named_before_any_work(live, client, index, name):
    jobs = len(client.jobs.list(limit=10_000))
    for call in (client.classify_many, client.classifications.start):
        with pytest.raises(nearsay.InputError, match="key 'Team'; its keys are 'odd', 'team'"):
            call(index, ["card"], label="Team")
        with pytest.raises(nearsay.InputError, match="from 0 to 1"):
            call(index, ["card"], label="team", min_confidence=90)
        with pytest.raises(nearsay.InputError, match=r"(text|item) 2: the text has"):
            call(index, ["card", "long " * 5000], label="team")
    with pytest.raises(nearsay.InputError, match="no texts"):
        client.classifications.start(index, [], label="team")
    assert "classify" not in [job.kind for job in client.jobs.list(limit=10_000)[:-jobs]]
    live.indexed(name, [{"id": "1", "text": "card", "team": "cards"}])
    assert not client.classify(name, "card", label="team").calibrated
    client.corpora.remove(name, ["1"]).wait(120)
    with pytest.raises(nearsay.InputError, match="is empty"):
        client.classify(name, "card", label="team")


def test_a_run_counts_unknown_labels_as_ones_to_refuse_and_is_reported(live, client, index, name, tmp_path):
    asked = [*((row["text"], row["team"]) for row in tickets(150, 12)), *((text, "cards abroad") for text in FOREIGN)]
    with (path := tmp_path / "asked.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("text", "team"), *asked])
    live.json("dataset", "add", name, path, "--queries")
    (run,) = live.json("evaluate", name, "--index", index, "--label", "team", "--classify", "--min-confidence", 0.5)
    found = client.classify_many(index, [text for text, _ in asked], label="team")
    right = np.array([each.label == label for each, (_, label) in zip(found, asked, strict=True)])
    confidence, figures = np.array([each.confidence for each in found]), run["classification"]
    assert (run["scored"], run["skipped"], figures["to_refuse"], run["auc"]) == (153, 0, 3, 1)
    assert run["accuracy"] == pytest.approx(((right & (confidence >= 0.5)).sum() + 3) / 153, abs=1e-6)
    for point in (*figures["curve"], figures["thresholds"]["0.95"]):
        answered = confidence >= point["min_confidence"]
        assert (point["answered"], point["right"]) == pytest.approx((answered.mean(), right[answered].mean()), abs=1e-6)
    assert figures["thresholds"]["0.95"]["right"] >= 0.95
    assert sum(each["queries"] for each in figures["confusions"]) == (~right & (confidence >= 0.5)).sum()
    live.run("report", "--run", run["run"], "--output", page := tmp_path / "report.html")
    assert 'alt="The share right against the share answered' in page.read_text()


def test_a_schedule_flags_labels_that_have_gone_bad(live, client, name):
    live.indexed(name, tickets(200, 13))
    client.schedules.add(name, "0 0 1 1 *", index=name, label="team", classify=True)
    first = client.schedules.run(name).wait(120)
    assert not first["flagged"]
    assert 0.7 < client.runs.show(first["runs"][0]).accuracy < 1
    client.corpora.add(name, [{**row, "team": [*WORDS][n % 3]} for n, row in enumerate(tickets(200, 13))]).wait(120)
    second = client.schedules.run(name).wait(120)
    client.schedules.remove(name)
    assert second["flagged"]
    assert "accuracy with classify" in second["verdict"]
    assert "taken for" in client.reports.render(second["report"], format="markdown")
