"""Many searches at once give what each gives alone."""

import csv
import json
import random

import pandas as pd
import pytest

import nearsay
import toy
import toy_teacher
from nearsay.algorithms import kernels
from nearsay.search import candidates, engine

COPIES = [{"id": f"copy{n:02}", "text": "Lost my card!" if n == 17 else "my card lost", "n": str(n)} for n in range(30)]
OTHERS = [
    {"id": "none", "text": "???", "n": "1"},
    {"id": "twin-b", "text": "mortgage statement", "n": "2", "note": "100% {sure}"},
    {"id": "twin-a", "text": "statement mortgage", "n": "3"},
    {"id": "twice", "text": "mortgage statement mortgage statement", "n": "4"},
]
MANY_TYPOS = " ".join(f"zzq{a}{b}x" for a in "abcde" for b in "abcd") + " mortgagge"
QUERIES = [*toy.texts(25, 2), "Lost my card!", "mortgage statement", "mortgagge statment", "", "!!!", MANY_TYPOS]


@pytest.fixture(scope="module")
def index(live):
    return live.indexed("batches", [*toy.records(300, 1), *COPIES, *OTHERS])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"measure": "align", "k": 3},
        {"measure": "centroid", "k": 1},
        {"measure": "idf-centroid", "correct": False},
        {"measure": "sts-query", "k": 2},
        {"k": 400},
        {"where": {"n": {"$lt": 20}}, "min_score": 0.4},
        {"where": {"note": "100% {sure}"}},
        {"where": {"absent": 1}},
        {"explain": True, "k": 2},
    ],
    ids=str,
)
def test_each_result_is_that_of_an_exact_search(client, index, options):
    singles = [client.search(index, text, exact=True, **options) for text in QUERIES]
    assert client.search_many(index, QUERIES, **options) == singles


def test_only_the_first_typos_are_corrected(client, index):
    short, long = client.search_many(index, ["mortgagge statment", MANY_TYPOS], 40)
    assert short.corrections == {"mortgagge": "mortgage", "statment": "statement"}
    assert long.corrections == {}


def test_small_blocks_and_batches_change_nothing(client, index, monkeypatch, loops):
    whole = client.search_many(index, QUERIES)
    for module, name, value in (
        (engine, "_WORDS_AT_ONCE", 700),
        (engine, "QUERIES", 16),
        (engine, "_CANDIDATES_AT_ONCE", 300),
        (candidates, "_FIRST_BAGS", 20),
        (candidates, "_BAGS_AT_ONCE", 50),
        (kernels, "_NUMBERS_AT_ONCE", 2_000),
    ):
        monkeypatch.setattr(module, name, value)
    assert client.search_many(index, iter(QUERIES)) == whole


def test_word_pairs_count_in_a_fitted_space(client, name):
    client.corpora.add(name, tickets := toy_teacher.tickets(300))
    client.indexes.build(name, corpus=name, fit=True, label="team", teacher="none").wait(120)
    words = [ticket["text"].split() for ticket in tickets[:15]]
    queries = [" ".join(each) for each in (*words, *(random.Random(0).sample(w, len(w)) for w in words))]
    found = client.search_many(name, queries)
    assert found == [client.search(name, text, exact=True) for text in queries]
    assert [r.hits[0].score for r in found[:15]] != [r.hits[0].score for r in found[15:]]


def test_a_list_where_one_text_is_wanted_and_the_reverse_are_named(client, index):
    for call in (client.search, client.embed):
        with pytest.raises(nearsay.InputError, match=r"not a list.*search_many"):
            call(index, ["a", "b"])
    for texts in ("one text", pd.DataFrame({"text": ["a"]}), [["a"]], None):
        with pytest.raises(nearsay.InputError, match="give"):
            client.search_many(index, texts)
    with pytest.raises(nearsay.NotFoundError):
        client.search_many("no such index", [])
    assert [bool(r.hits) for r in client.search_many(index, pd.Series(["card", None, float("nan")]))] == [1, 0, 0]


def test_the_output_keeps_the_files_columns_and_a_bad_row_is_named(live, index, tmp_path):
    queries, output = tmp_path / "queries.csv", tmp_path / "hits.csv"
    queries.write_text("id,text,score\n007,statement mortgage,high\n008,!!!,low\n")
    assert live.run("search", index, "--queries", queries, "-k", 2, "--output", output).returncode == 0
    rows = [*csv.DictReader(output.open(encoding="utf-8-sig"))]
    assert [(row["id"], row["input_score"], row["rank"], row["match_id"], row["match_n"]) for row in rows] == [
        ("007", "high", "1", "twin-a", "3"),
        ("007", "high", "2", "twice", "4"),
        ("008", "low", "", "", ""),
    ]
    queries.write_text(f"id,text\n1,card\n2,{'word ' * 5000}\n")
    done = live.run("search", index, "--queries", queries, "--json", "--output", tmp_path / "half.csv")
    assert json.loads(done.stdout)["query_id"] == "1"
    assert "line 3: the text has" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["hits.csv", "queries.csv"]
