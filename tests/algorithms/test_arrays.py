"""Cutting arrays, k-means and the weights of a measure, against worked values and plain loops."""

import numpy as np
import pytest

from nearsay.algorithms.arrays import blocks, equal_runs, nearest_rows, places_in, ranks_in_runs, slices, slices_within
from nearsay.algorithms.bags import Lists, directions, weighted_sums
from nearsay.algorithms.k_means import k_means
from nearsay.algorithms.retrieval import BLEND, Nearest


def ends(runs):
    return [(run.start, run.stop) for run in runs]


def test_slices_cover_everything_once_even_with_no_room():
    assert ends(slices(5, 2)) == ends(blocks(5, 40, 99)) == [(0, 2), (2, 4), (4, 5)]
    assert ends(blocks(2, 100, 99)) == [(0, 1), (1, 2)]
    assert slices(0, 3) == equal_runs(np.zeros(0)) == []


@pytest.mark.parametrize("seed", range(5))
def test_slices_within_a_budget_pass_it_only_by_their_first_cost(seed):
    costs = np.random.default_rng(seed).integers(0, 30, 200)
    runs = slices_within(costs, 25)
    assert np.r_[tuple(runs)].tolist() == [*range(200)]
    assert max(costs[run][1:].sum() for run in runs) < 25
    assert len(runs) <= costs.sum() // 25 + 1


def test_values_are_ranked_within_their_runs_and_their_lists():
    values = np.array([7, 7, 2, 7, 7, 7])
    assert ends(equal_runs(values)) == [(0, 2), (2, 3), (3, 6)]
    lists = Lists(values, np.array([2, 0, 1, 3]))
    assert ranks_in_runs(values).tolist() == lists.places.tolist() == [0, 1, 0, 0, 1, 2]
    assert lists.take(slice(1, None)).values.tolist() == [2, 7, 7, 7]


@pytest.mark.parametrize("size", [0, 1, 30])
def test_values_are_found_at_their_first_places_or_not_at_all(size):
    ordered = sorted(np.random.default_rng(size).integers(1, 20, size).tolist())
    expected = [ordered.index(value) if value in ordered else -1 for value in range(22)]
    assert places_in(np.array(ordered, np.uint64), np.arange(22, dtype=np.uint64)).tolist() == expected


@pytest.mark.parametrize("count", [1, 4, 50])
def test_the_nearest_rows_are_those_that_a_full_sort_gives(count):
    vectors, others = np.split(directions(np.random.default_rng(count).normal(size=(30, 5)))[0], [10])
    for vector, rows, cosines in zip(vectors, *nearest_rows(vectors, others, count), strict=True):
        assert sorted(rows) == sorted(np.argsort(-others @ vector)[:count])
        assert cosines == pytest.approx(others[rows] @ vector, abs=1e-6)


def test_a_centre_with_no_point_stays_unless_it_must_be_filled():
    points = directions(np.array([[1, 0, 0], [1, 0.1, 0], [1, 1, 0]]))[0]
    centres, weights = np.eye(3, dtype=np.float32)[[0, 2]], np.array([1.0, 2, 3])
    moved, clusters = k_means(points, centres, 5, weights)
    assert clusters.tolist() == [0, 0, 0]
    assert moved == pytest.approx(directions(np.array([weights @ points, centres[1]]))[0])
    assert k_means(points, centres, 5, fill_empty=True)[1].tolist() == [0, 0, 1]


def test_the_least_cosine_reaches_a_score_only_with_a_perfect_alignment():
    # It is a little lower, since stored centroids have half precision.
    assert BLEND.least_cosine(0.9) == pytest.approx(0.799)
    plan = Nearest(align=0.2, cosine=0.8)
    assert plan.scores(1, plan.least_cosine(0.7)) == pytest.approx(0.7 - 0.0008)


@pytest.mark.parametrize("count", [3, 40, 2000])
def test_weighted_sums_are_those_of_a_loop_for_few_lists_and_for_many(count):
    rng = np.random.default_rng(count)
    lengths, vectors, weights = rng.integers(0, 9, count), rng.normal(size=(30, 4)).astype(np.float32), rng.random(30)
    lists = Lists(rng.integers(0, 30, lengths.sum()), lengths)
    expected = [weights[rows] @ vectors[rows] for rows in np.split(lists.values, lists.offsets[1:-1])]
    assert weighted_sums(lists, vectors, weights) == pytest.approx(np.array(expected), abs=1e-5)
