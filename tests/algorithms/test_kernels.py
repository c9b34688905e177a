"""A search's inner loops, in NumPy and in Numba, against worked values and plain loops."""

import os
import subprocess
import sys

import numpy as np
import pytest

from nearsay.algorithms import kernels
from nearsay.algorithms.bags import Bags, Lexicon, Lists, centroid_weights, centroids, directions
from nearsay.algorithms.kernels import COMPILED, Spans
from nearsay.algorithms.postings import bag_ids, bag_lengths
from nearsay.algorithms.scored import Scored

SEEDS = pytest.mark.parametrize("seed", range(4))


def lists(each, kind=np.int64):
    return Lists(np.concatenate(each).astype(kind), np.array([*map(len, each)]))


def drawn(rng, count, values, longest):
    return [rng.choice(values, rng.integers(1, longest), replace=False) for _ in range(count)]


@SEEDS
def test_cosines_are_those_of_the_rows_as_they_are_stored(seed, loops):
    rng = np.random.default_rng(seed)
    table, probes = rng.normal(size=(40, 37)).astype(np.float16), directions(rng.normal(size=(5, 37)))[0].astype(float)
    table[3] = 0
    rows, queries = np.append(rng.integers(0, 40, 99), 3), np.sort(rng.integers(0, 5, 100))
    vectors = table[rows].astype(float)
    expected = [v @ probes[q] / (np.linalg.norm(v) or 1) for v, q in zip(vectors, queries, strict=True)]
    assert kernels.cosines(table, rows, queries, probes) == pytest.approx(expected, abs=1e-12)


@SEEDS
def test_alignments_match_each_word_to_its_best(seed, loops, monkeypatch):
    monkeypatch.setattr(kernels, "_SHARED_COSINES", seed % 2 * 10_000)
    rng = np.random.default_rng(seed)
    unit, theirs = (directions(rng.normal(size=(n, 9)))[0] for n in (80, 60))
    # Some queries have more words than the compiled loop takes in one pass, and the fourth has no text.
    asked, texts = drawn(rng, 6, 80, 75), [rng.integers(0, 60, rng.integers(1, 20)) for _ in range(30)]
    queries, g = np.sort(rng.choice([0, 1, 2, 4, 5], 30)), rng.random(60) + 0.1
    shares = [rng.dirichlet(np.ones(len(words))) for words in asked]
    tables = [(unit[asked[q]].astype(float) @ theirs[t].T).clip(0, 1) for q, t in zip(queries, texts, strict=True)]
    matches = np.empty(sum(map(len, tables)))
    given = (lists(asked), unit.astype(float), np.concatenate(shares), queries, Spans.of(lists(texts, np.int32)))
    precision, recall = kernels.alignments(*given, theirs, g, matches)
    assert matches == pytest.approx(np.concatenate([table.max(1) for table in tables]))
    assert precision == pytest.approx([shares[q] @ table.max(1) for q, table in zip(queries, tables, strict=True)])
    assert recall == pytest.approx([g[t] @ table.max(0) / g[t].sum() for t, table in zip(texts, tables, strict=True)])


def test_postings_rank_bags_by_shared_weight_for_their_length(loops):
    a, b, long, twin = bags = bag_ids(np.arange(4), np.array([2, 2, 12, 2]))
    postings, fractions = Spans.of(lists([bags, bags[1:3]])), np.array([[3.0, 2, 1], [1, 2, 1]])
    found = kernels.summed_postings(postings, np.zeros(2, int), np.arange(2), fractions, 9).best(9, 1)
    assert found.bags.tolist() == [b, a, twin, long]
    assert found.scores == pytest.approx([4 / 4, 3 / 4, 3 / 4, 4 / 14])


@SEEDS
def test_a_bag_gains_once_for_each_word_from_its_first_list(seed, loops):
    rng = np.random.default_rng(seed)
    # The bags are spread over several of the compiled loop's windows, and many share a slot in them.
    postings = drawn(rng, 40, bag_ids(np.arange(300) * 256, rng.integers(1, 30, 300)), 120)
    terms, fractions = np.sort(rng.integers(0, 15, 40)), rng.random((40, 3)) + 0.1
    gains, sums = {}, [{} for _ in range(5)]
    for bags, term, (a, b, c) in zip(postings, terms, fractions, strict=True):
        for bag in bags:
            gains.setdefault((term, bag), a / (b + c * bag_lengths(bag)))
    for (term, bag), gain in gains.items():
        sums[term // 3][bag] = sums[term // 3].get(bag, 0) + gain
    expected = [(q, bag, own[bag]) for q, own in enumerate(sums) for bag in sorted(own, key=lambda b: (-own[b], b))[:7]]
    found = kernels.summed_postings(Spans.of(lists(postings).sorted()), terms // 3, terms, fractions, 7).best(7, 5)
    assert [*zip(found.queries, found.bags, strict=True)] == [each[:2] for each in expected]
    assert found.scores == pytest.approx([each[2] for each in expected])


@SEEDS
def test_centroids_that_are_worked_out_again_are_those_of_a_build(seed):
    pytest.importorskip("numba")
    COMPILED.load()
    rng = np.random.default_rng(seed)
    lexicon = Lexicon(*directions(rng.normal(size=(500, 256))), rng.random(500) * 9)
    bags = Bags(rng.integers(0, 500, 20_000, np.int32), np.full(1_000, 20))
    found, words = np.empty((1_000, 256), np.float16), Spans.of(bags)
    weights = centroid_weights(lexicon, by_idf=bool(seed % 2))
    COMPILED.loops.centroids(words.values, words.starts, words.lengths, lexicon.unit, weights, found.view(np.uint16))
    assert np.array_equal(found, centroids(bags, lexicon, by_idf=bool(seed % 2))[0].astype(np.float16))


def test_the_best_of_each_query_are_kept_and_the_lower_bag_wins_a_tie():
    pairs = Scored(np.array([0, 0, 0, 2, 2]), np.array([9, 4, 5, 4, 1]), np.array([0.5, 0.5, 0.9, 0.1, 0.2]))
    assert pairs.among_best(2, 3).bags.tolist() == [9, 4, 5, 4, 1]
    assert pairs.best(np.array([2, 1, 1]), 3).bags.tolist() == [5, 4, 1]
    assert pairs.without(pairs.take(np.array([1, 4]))).bags.tolist() == [9, 5, 4]


def test_numba_is_not_loaded_for_a_few_searches(live, name):
    live.indexed(name, ["a lost card", "a new loan"])
    program = f"import sys, nearsay; nearsay.Client().search({name!r}, 'card'); print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], env=live.environment, text=True) == "False\n"


def test_another_process_compiles_the_loops_and_this_one_then_loads_them(tmp_path, new_home):
    """It needs no home, but is too slow for the quick tests."""
    pytest.importorskip("numba")
    program = """
import time
from nearsay.algorithms.kernels import COMPILED
while not COMPILED.loops:
    COMPILED.expect(10)
    time.sleep(0.05)
stats = COMPILED.loops.alignments.stats
print(len(stats.cache_hits), len(stats.cache_misses))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, timeout=300).split() == [
        b"2",
        b"0",
    ]
