import getpass
import re
from datetime import UTC, datetime

import pandas
import psycopg
import pytest

import nearsay
from nearsay import limits

ROWS = [{"id": id, "text": f"record {id}", "town": "Ely"} for id in ("a", "b", "c", "007", "=x")]


@pytest.fixture
def corpus(client, name):
    client.corpora.add(name, ROWS).wait(120)
    return name


def pairs(client, *names):
    return sorted((each.id, each.match_id, each.same) for each in client.verdicts.list(*names))


def test_each_way_in_records_who_and_when(live, client, corpus):
    before = datetime.now(UTC)
    client.verdicts.add(corpus, verdicts=pandas.DataFrame({"id": ["a"], "match_id": ["b"], "same": [True]}))
    live.json("verdicts", "add", corpus, "--pair", "a", "007", "no", "--by", "Desk 2")
    add = "SELECT nearsay.add_verdict(%s, 'c', %s, '=x', true) AS added"
    assert [live.sql(add, corpus, corpus)[0]["added"] for _ in range(2)] == [True, False]
    listed = client.verdicts.list(corpus)
    assert [(v.id, v.given_by) for v in listed] == [("a", getpass.getuser()), ("a", "Desk 2"), ("c", "nearsay")]
    assert all(before < each.given_at < datetime.now(UTC) for each in listed)
    columns = ", ".join(vars(listed[0]))
    in_sql = live.sql(f"SELECT {columns} FROM nearsay.verdicts WHERE corpus = %s ORDER BY given_at", corpus)
    assert in_sql == [*map(vars, listed)]
    assert live.json("verdicts", "withdraw", corpus, "--pair", "b", "a") == {"withdrawn": 1}
    assert "none of those" in live.refusal("verdicts", "withdraw", corpus, "--pair", "b", "a")
    assert live.sql("SELECT nearsay.withdraw_verdict(%s, '=x', %s, 'c') AS gone", corpus, corpus) == [{"gone": True}]
    assert [row["match_id"] for row in live.json("verdicts", "list", corpus)] == ["007"]


@pytest.mark.parametrize("extension", ["csv", "xlsx", "jsonl", "parquet"])
def test_an_export_reads_back_whole(client, corpus, tmp_path, extension):
    client.verdicts.add(corpus, verdicts=[("007", "=x", "yes"), ("a", "b", 0)], by="Desk 2")
    listed, path = client.verdicts.list(corpus), tmp_path / f"verdicts.{extension}"
    assert client.verdicts.export(corpus, path=path) == client.verdicts.withdraw(corpus, pairs=path) == 2
    assert client.verdicts.add(corpus, verdicts=path).added == 2
    assert client.verdicts.list(corpus) == listed


def test_contradictions_and_unknown_ids_are_named_and_the_rest_are_kept(live, client, corpus):
    given = [
        ("a", "b", 1),
        ("b", "c", 1),
        ("c", "a", 0),
        ("007", "a", 0),
        ("c", "007", 1),
        ("a", "7", 1),
        ("a", "a", 1),
    ]
    done = client.verdicts.add(corpus, verdicts=[*given, ("b", "a", 1), ("b", "a", 0)])
    assert (done.added, done.unchanged, done.skipped) == (3, 1, 5)
    causes = [
        "item 3: .*'a', 'b', 'c' are called the same",
        "'a' and '007' are called different",
        "no id '7'",
        "both ids",
    ]
    for warning, cause in zip(done.warnings, causes, strict=False):
        assert re.search(cause, warning), warning
    assert pairs(client, corpus) == [("007", "a", False), ("a", "b", True), ("b", "c", True)]
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="contradicts"):
        live.sql("SELECT nearsay.add_verdict(%s, 'a', %s, 'c', false)", corpus, corpus)
    assert "has no id 'z'" in live.refusal("verdicts", "add", corpus, "--pair", "a", "z", "yes")


def test_a_sheet_that_cannot_be_read_adds_nothing(client, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "VERDICTS_AT_ONCE", 2)
    for sheet, cause in (
        ("id,match_id,same\na,b,yes\na,c,maybe", "line 3: same is 'maybe'"),
        ("id,match_id,answer\na,b,yes", "no column 'same'"),
        ("id,match_id,same\na,b,yes\na,c,no\nb,c,no", "more than 2 pairs"),
    ):
        (tmp_path / "sheet.csv").write_text(sheet)
        with pytest.raises(nearsay.InputError, match=cause):
            client.verdicts.add(corpus, verdicts=tmp_path / "sheet.csv")
    assert pairs(client, corpus) == []


def test_a_changed_record_is_named_and_its_verdict_still_holds(client, corpus):
    client.verdicts.add(corpus, verdicts=[("a", "b", True), ("c", "007", True)])
    client.corpora.add(corpus, [{**ROWS[0], "text": "something else"}, {**ROWS[2], "town": "Rye"}]).wait(120)
    assert [each.changed for each in client.verdicts.list(corpus)] == [True, True]
    result = client.matches.find(corpus, min_probability=1).wait(120)
    assert (result["groups"], result["verdicts"]) == (2, 1) and "1 of the verdicts ('a' and 'b')" in result["warnings"][
        0
    ]
    assert client.matches.find(corpus, fields="town").wait(120)["verdicts"] == 0
    assert client.verdicts.add(corpus, verdicts=[("b", "a", True)]).added == 1
    assert [each.changed for each in client.verdicts.list(corpus)] == [True, False]


def test_verdicts_outlive_rebuilds_and_pruning_and_are_erased_with_their_record(live, client, corpus):
    other = f"{corpus}-r"
    client.corpora.add(other, ROWS).wait(120)
    client.verdicts.add(corpus, other, verdicts=[("a", "a", True), ("b", "007", False), ("c", "b", True)])
    for _ in range(2):
        client.indexes.build(other, corpus=other).wait(120)
    client.indexes.prune(other, keep=1)
    assert pairs(client, other, corpus) == [("007", "b", False), ("a", "a", True), ("b", "c", True)]
    client.corpora.remove(other, ["007"]).wait(120)
    client.corpora.remove(corpus, ["c"]).wait(120)
    stored = "SELECT v.id FROM nearsay.verdict v JOIN nearsay.corpus c ON c.id = other_id WHERE name = %s"
    assert live.sql(stored, other) == [{"id": "a"}]
    client.corpora.drop(corpus)
    assert live.sql(stored, other) == []


def test_duplicates_obeys_them(live, client, name):
    parcel = "my parcel has still not arrived at the depot"
    texts = {
        "a": parcel,
        "b": parcel,
        "c": parcel,
        "d": f"{parcel} yet",
        "x": "where is the box",
        "y": "reset my password",
    }
    live.indexed(name, [{"id": id, "text": text} for id, text in texts.items()])

    def groups():
        job = client.duplicates.find(name, threshold=0.8)
        job.wait(120)
        return {each.id: (each.representative, each.score) for each in client.duplicates.list(name, job=job.id)}

    assert {*groups()} == {*"abcd"}
    client.verdicts.add(name, verdicts=[("a", "b", False), ("a", "c", False), ("x", "b", True)])
    found = groups()
    assert found["b"][0] == found["c"][0] == found["x"][0] != found["a"][0] == found["d"][0] and "y" not in found
    pair = texts["x"], texts[found["x"][0]]
    assert found["x"][1] == pytest.approx(client.compare(*pair, index=name).scores["blend"], abs=1e-3)
