"""An index with cells, as it is built, refreshed and searched in batches."""

import random
import string
import threading

import numpy as np
import pytest

import nearsay
import toy
from deployment import eventually
from nearsay.indexes.index import find_index
from nearsay.search import candidates, engine, typos, warming
from nearsay.search.queries import Queries
from nearsay.search.searched import IndexBags

SIZE = 13_000
_RNG = random.Random(0)
OLD, NEW = (
    ["".join(_RNG.choices(string.ascii_lowercase, k=_RNG.randint(4, 10))) for _ in range(n)] for n in (900, 200)
)


def texts(words, count, seed):
    rng, odds = random.Random(seed), 1 / np.arange(10, 10 + len(words))
    return [" ".join(rng.choices(words, odds, k=rng.randint(3, 14))) for _ in range(count)]


QUERIES = texts(OLD, 24, 1)


@pytest.fixture(scope="module")
def index(live):
    records = [{"id": f"t{n}", "text": text, "lot": n % 100} for n, text in enumerate(texts(OLD, SIZE, 0))]
    return live.indexed("filed", [*records, {"id": "wordless", "text": "?!"}])


def recall(client, index, queries, **options):
    exact = client.search_many(index, queries, exact=True, **options)
    found = [client.search(index, query, **options).hits for query in queries]
    assert all(len(hits) == 10 for hits in found)
    return np.mean([h.score > e.hits[-1].score - 1e-4 for hits, e in zip(found, exact, strict=True) for h in hits])


def assert_filed(live, index):
    """Every bag that has a centroid is in the cells, and each part's columns agree."""
    (version,) = live.sql("SELECT id, cells FROM nearsay.index_version WHERE name = %s AND is_current", index)
    table = f"nearsay.i{version['id']}"
    assert version["cells"] > 0
    assert not live.sql(
        f"SELECT id FROM {table}_bag WHERE centroid IS NOT NULL EXCEPT SELECT unnest(bags) FROM {table}_cell"
    )
    assert not live.sql(
        f"SELECT FROM {table}_cell WHERE (first, cardinality(bags), length(signs)) <> (bags[1], size, 256 * size)"
    )


def assert_shortlists_agree(client, index, queries):
    db = client._service.db
    statement = "SELECT unnest(_shortlist(_index(%(name)s), %(probe)s::vector::halfvec, %(wanted)s, 1))"
    with db.snapshot() as tx:
        opened = find_index(db, tx, index)
        for query, wanted in zip(queries, (10, 100, 400), strict=False):
            probes = Queries(opened, [query], {0: {}}).block(slice(1), ["centroid"]).asked.probes["centroid"]
            ours = candidates.shortlists(IndexBags(opened, None), probes, wanted, 1).bags
            in_sql = tx.column(int, statement, name=index, probe=probes[0].astype(np.float32), wanted=wanted)
            assert 300 < len(ours) < SIZE / 4
            assert ours.tolist() == in_sql


def assert_batch_is_singles(client, index, queries, **options):
    singles = [client.search(index, query, **options) for query in queries]
    assert client.search_many(index, queries, **options) == singles


def test_every_bag_is_filed_and_both_runtimes_shortlist_the_same(live, index):
    assert_filed(live, index)
    assert_shortlists_agree(live.client, index, QUERIES)


@pytest.mark.parametrize("where", [None, {"lot": 7}, {"lot": {"$lt": 45}}], ids=str)
@pytest.mark.parametrize("measure", ["blend", "centroid"])
def test_nearly_all_of_the_true_top_ten_are_found(client, index, measure, where):
    assert recall(client, index, QUERIES, measure=measure, where=where) >= 0.98


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"measure": "centroid", "k": 3},
        {"min_score": 0.55},
        {"where": {"lot": {"$lt": 45}}},
        {"measure": "sts-query"},
    ],
    ids=str,
)
def test_a_batch_gives_the_hits_of_single_searches(client, index, options):
    assert_batch_is_singles(client, index, [*QUERIES, "", "!!!", "unheard", OLD[3] + "x"], **options)


def test_the_cells_answer_a_batch_alike_whatever_its_blocks_loops_and_memory(live, index, monkeypatch, loops):
    singles = [live.client.search(index, query) for query in QUERIES]
    monkeypatch.setattr(candidates, "_scanned", None)
    monkeypatch.setattr(candidates, "everything", None)
    monkeypatch.setattr(engine, "_CANDIDATES_AT_ONCE", 500)
    monkeypatch.setattr(engine, "_WORDS_AT_ONCE", 1_000)
    monkeypatch.setattr("nearsay.indexes.memory.budget_bytes", lambda: 1_000_000)
    with nearsay.Client(live.database_url) as client:
        assert client.search_many(index, QUERIES) == singles
        assert [result.hits for result in client.search_many(index, [""] * 30)] == [[]] * 30


@pytest.mark.parametrize(("measure", "reader"), [("blend", "searched.StoredBags"), ("sts-query", "searched._Segments")])
def test_an_index_that_is_read_ahead_gives_the_same_hits(live, index, monkeypatch, loops, measure, reader):
    queries = [*QUERIES, OLD[3] + "x"]
    singles = [live.client.search(index, query, measure=measure) for query in queries]
    monkeypatch.setattr(warming, "_LEAST_TEXTS", 0)
    monkeypatch.setattr("nearsay.search.searched._BAGS_AT_ONCE", 3_000)
    with nearsay.Client(live.database_url) as for_batch, nearsay.Client(live.database_url) as for_singles:
        assert for_batch.search_many(index, queries, measure=measure) == singles
        assert [for_singles.search(index, query, measure=measure) for query in queries[:3]] == singles[:3]
        eventually(lambda: not any(thread.name == "nearsay read-ahead" for thread in threading.enumerate()))
        monkeypatch.setattr(f"nearsay.search.{reader}", None)
        assert [for_singles.search(index, query, measure=measure) for query in queries] == singles


def test_a_text_gets_the_same_label_alone_in_a_batch_and_in_sql(live, index):
    found = live.client.classify_many(index, QUERIES, label="lot")
    assert found == [live.client.classify(index, query, label="lot") for query in QUERIES]
    rows = live.sql("SELECT c.* FROM unnest(%s::text[]) t, nearsay.classify(%s, t, 'lot') c", QUERIES, index)
    assert [row["label"] for row in rows] == [each.label for each in found]
    assert [row["confidence"] for row in rows] == pytest.approx([each.confidence for each in found], abs=1e-3)


def test_many_typos_are_corrected_as_sql_corrects_each(client, index):
    def mistyped(word, rng):
        at, letter = rng.randrange(len(word) - 1), rng.choice("aeé")
        return word[:at] + rng.choice([word[at + 1] + word[at], word[at], letter + word[at + 1]]) + word[at + 2 :]

    rng, db = random.Random(2), client._service.db
    once = [mistyped(word, rng) for word in OLD[:150]]
    given = {word for word in (*once, *(mistyped(word, rng) for word in once)) if len(word) >= 4} - {*OLD}
    with db.snapshot() as tx:
        opened = find_index(db, tx, index)
        split = opened.space.analyser(opened.tx).words
        singly = [typos.corrections_of(opened, *split([word]))[0][0] for word in given]
        assert typos.corrections_of(opened, *split([*given])) == [dict(enumerate(singly))]
    assert 100 < sum(map(len, singly)) < len(given)


def test_an_index_of_few_bags_has_no_cells_until_it_gains_many(live, name):
    current = "SELECT version, cells > 0 AS filed FROM nearsay.index_version WHERE name = %s AND is_current"
    live.indexed(name, [{"id": n, "text": text} for n, text in enumerate(toy.texts(50, 0) * (SIZE // 20))])
    assert live.sql(current, name) == [{"version": 1, "filed": False}]
    # Too few to count as drift.
    live.client.corpora.add(name, texts(OLD, SIZE, 5)).wait(120)
    eventually(lambda: live.sql(current, name) == [{"version": 2, "filed": True}])


def test_a_space_of_few_dimensions_needs_no_graph(live, name, tmp_path):
    live.client.spaces.import_file(name, toy.write_vectors(tmp_path / "v.vec", toy.vectors(dimensions=3)))
    live.indexed(name, toy.records(6_000, 0), space=name)
    graph = "SELECT FROM nearsay.index_version, pg_class WHERE name = %s AND relname = 'i' || id || '_graph'"
    assert not live.sql(graph, name)
    assert recall(live.client, name, toy.texts(20, 1, longest=4), measure="idf-centroid") >= 0.95


def test_a_long_query_in_a_batch_gets_the_hits_that_it_gets_alone(client, index, loops):
    assert_batch_is_singles(client, index, [*QUERIES[:3], " ".join(OLD[:200])])


def test_recall_holds_after_a_third_of_the_texts_change_subject(live, index):
    """This and the next change the index, so they come last."""
    client, records = live.client, [{"id": f"t{n}", "text": text} for n, text in enumerate(texts(NEW, SIZE // 3, 3))]
    for some in (records[:5], records[5:50], records[50:]):
        # A part that this process has read then grows.
        client.search(index, some[0]["text"])
        client.corpora.add(index, some).wait(120)
        assert client.search(index, some[0]["text"], 1, measure="centroid").hits[0].id == some[0]["id"]
    assert client.indexes.show(index).version == 1
    assert_filed(live, index)
    asked = texts(NEW, 24, 4)
    assert_shortlists_agree(client, index, asked)
    assert min(recall(client, index, asked), recall(client, index, QUERIES)) >= 0.98
    assert_batch_is_singles(client, index, [*asked, *QUERIES])


def test_when_a_whole_shortlist_is_removed_the_next_nearest_come_back(client, index):
    gone = client.search(index, QUERIES[0], 1_900, measure="centroid", exact=True).hits
    client.corpora.remove(index, [hit.id for hit in gone]).wait(120)
    assert recall(client, index, QUERIES[:1], measure="centroid") >= 0.8
    assert_batch_is_singles(client, index, QUERIES, measure="centroid")
