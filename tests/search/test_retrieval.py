"""Searches of an index large enough to use its cells, and of one with a graph."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import toy

SIZE = 14_000
COPIES = [{"id": f"copy{n:03}", "text": "fee1 loan2 card3 fee4"} for n in range(500)]
QUERIES = toy.texts(15, seed=8)


@pytest.fixture(scope="module", params=["cells", "graph"])
def index(live, tmp_path_factory, request):
    name, size = f"wide-{request.param}", SIZE if request.param == "cells" else SIZE // 2
    live.client.spaces.import_file(name, toy.write_vectors(tmp_path_factory.mktemp("wide") / "v.vec", toy.vectors()))
    records = [{**r, "text": f"{r['text']} card{n % 50} loan{n % 47}"} for n, r in enumerate(toy.records(size, 7))]
    # These take the index with the graph past the size that is scanned, and add only one bag to it.
    records += [{"id": f"filler{n}", "text": "filler"} for n in range(SIZE - size)]
    live.indexed(name, [*records, *COPIES, {"id": "near", "text": "fee1 loan2 card3 fee5"}], space=name)
    return live.with_graph(name) if request.param == "graph" else name


def both(live, index, text, k=10, **options):
    """The ids that Python finds, which SQL must find too."""
    ids = [hit.id for hit in live.client.search(index, text, k, **options).hits]
    rows = live.sql(
        "SELECT id FROM nearsay.search(%s, %s, %s, %s, %s::jsonb)",
        *(index, text, k, options.get("measure", "blend"), json.dumps(options.get("where"))),
    )
    # Scores a millionth apart may swap places.
    assert len(rows) == len(ids) and len({row["id"] for row in rows} - set(ids)) <= k // 100
    return ids


@pytest.mark.parametrize("measure", ["blend", "align", "centroid", "idf-centroid", "sts-query"])
def test_candidates_hold_nearly_all_of_the_true_top_ten(live, index, measure):
    found = wanted = 0
    for query in QUERIES:
        true = {hit.id for hit in live.client.search(index, query, measure=measure, exact=True).hits}
        found, wanted = found + len(true & set(both(live, index, query, measure=measure))), wanted + len(true)
    assert found >= wanted * {"sts-query": 1, "align": 0.85}.get(measure, 0.95)


@pytest.mark.parametrize("candidates", [1, 3, 10])
def test_sql_and_python_retrieve_the_same_few_candidates(live, index, candidates):
    for query in QUERIES:
        hits = live.client.search(index, query, 1, measure="align", candidates=candidates).hits
        rows = live.sql("SELECT id FROM nearsay.search(%s, %s, 1, 'align', candidates => %s)", index, query, candidates)
        assert [row["id"] for row in rows] == [hit.id for hit in hits]


@pytest.mark.parametrize("k", [50, 500, 1500])
def test_a_large_k_gives_k_hits(live, index, k):
    assert len(set(both(live, index, "card1 fee9", k))) == k


@pytest.mark.parametrize("measure", ["blend", "sts", "sts-query"])
def test_a_narrow_filter_gives_all_that_pass(live, index, measure):
    ids = both(live, index, "card1 fee9", 50, measure=measure, where={"n": {"$gte": 4000, "$lt": 4010}})
    assert sorted(ids) == [f"t{n}" for n in range(4000, 4010)]


def test_a_broad_filter_gives_k_hits_that_pass(live, index):
    ids = both(live, index, "card1 fee9", 100, where={"n": {"$gte": 1000}})
    assert len(ids) == 100 and all(int(id[1:]) >= 1000 for id in ids)


def test_many_copies_neither_hide_a_text_nor_break_ties(live, index):
    assert both(live, index, "fee1 loan2 card3 fee5", 3) == ["near", "copy000", "copy001"]
    assert both(live, index, "fee1 loan2 card3 fee4", 501)[-2:] == ["copy499", "near"]


def test_min_score_cuts_the_list(live, index):
    hits = live.client.search(index, "card1 fee9").hits
    assert live.client.search(index, "card1 fee9", min_score=hits[3].score).hits == hits[:4]
    assert len(live.sql("SELECT FROM nearsay.search(%s, 'card1 fee9', min_score => 1.1)", index)) == 0


def test_one_client_serves_many_threads(client, index):
    expected = [client.search(index, query) for query in QUERIES]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda query: client.search(index, query), QUERIES * 4)) == expected * 4


@pytest.mark.parametrize("measure", ["blend", "sts-query"])
def test_plans_use_the_indexes_and_scan_no_large_table(live, index, measure):
    with live.connect() as connection, connection.transaction():
        connection.execute("SELECT * FROM nearsay.search(%s, 'card1 fee9', measure => %s)", (index, measure))
        scans = connection.execute("""
            SELECT regexp_replace(relname, '^i[0-9]+_', '') AS name, pg_stat_get_xact_numscans(oid) AS scans
            FROM pg_class WHERE relname ~ '^i[0-9]+_' AND pg_stat_get_xact_numscans(oid) > 0""").fetchall()
    used = {row["name"] for row in scans}
    assert not used & {"bag", "text", "posting"}
    assert {
        "posting_word_segment_idx",
        "text_bag_idx",
        "bag_id_idx",
        *([{"wide-graph": "graph", "wide-cells": "cell_pkey"}[index]] if measure == "blend" else []),
    } <= used


@pytest.mark.parametrize(
    "options",
    [{}, {"k": 1}, {"k": 200}, {"k1": 0}, {"b": 0}, {"k1": 9, "b": 1}, {"where": {"n": {"$lt": 70}}}],
    ids=str,
)
def test_pruning_in_sql_loses_no_hit_of_sts_query(live, index, options):
    """Python scores every posting."""
    arguments = {"k": 10, "k1": 1.2, "b": 0.75, **options, "where": json.dumps(options.get("where"))}
    statement = "SELECT score FROM nearsay.search(%s, %s, %s, 'sts-query', k1 => %s, b => %s, filter => %s::jsonb)"
    for query in [*toy.texts(6, seed=3), "x17 card1 card1", "zq9 never loan3"]:
        hits = live.client.search(index, query, measure="sts-query", **options).hits
        rows = live.sql(statement, index, query, *arguments.values())
        assert [row["score"] for row in rows] == pytest.approx([hit.score for hit in hits], abs=1e-5)


def test_when_the_nearest_are_removed_the_next_come_back_at_once(live, index):
    """It changes the index, so it comes last."""
    before = [hit.id for hit in live.client.search(index, "loan5 loan6", 60, exact=True).hits]
    lexical = [hit.id for hit in live.client.search(index, "loan5 loan6", 200, measure="sts-query").hits]
    gone = {*before[:50], *lexical[:50]}
    live.client.corpora.remove(index, gone).wait()
    assert both(live, index, "loan5 loan6", 3) == [id for id in before if id not in gone][:3]
    assert both(live, index, "loan5 loan6", 3, measure="sts-query") == [id for id in lexical if id not in gone][:3]
