import math
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from nearsay.evaluation import correlation, significance
from nearsay.evaluation.search_quality import rank_figures


def plain_figures(scores, gold, subset_of):
    """As the SemEval-2012 task describes them."""
    fitted, each, weighted = np.empty(len(gold)), [], 0
    for subset in range(subset_of.max() + 1):
        rows = subset_of == subset
        fitted[rows] = np.polyval(np.polyfit(scores[rows], gold[rows], 1), scores[rows])
        each += [stats.pearsonr(scores[rows], gold[rows])[0], stats.spearmanr(scores[rows], gold[rows])[0]]
        weighted += each[-2] * rows.mean()
    pooled = [stats.pearsonr(scores, gold)[0], stats.spearmanr(scores, gold)[0]]
    return [*pooled, stats.pearsonr(fitted, gold)[0], weighted, *each]


@pytest.mark.parametrize("subsets", [1, 4])
def test_the_figures_of_a_sample_and_of_its_resamples_match_plain_arithmetic(subsets):
    rng = np.random.default_rng(subsets)
    gold, subset_of = rng.integers(0, 6, 200).astype(float), rng.integers(0, subsets, 200)
    scores = (gold * (subset_of - 0.5) + rng.normal(0, 2, 200) + subset_of).round(1)
    found = correlation.Correlations(scores, gold, [np.flatnonzero(subset_of == s) for s in range(subsets)])
    assert found.observed() == pytest.approx(plain_figures(scores, gold, subset_of))
    weights = next(correlation.resamples(200))[:5]
    for row, figures in zip(weights, found.figures(weights), strict=True):
        drawn = np.repeat(np.arange(200), row.astype(int))
        assert len(drawn) == 200
        assert figures == pytest.approx(plain_figures(scores[drawn], gold[drawn], subset_of[drawn]))


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 2)), min_size=2, max_size=9), st.sampled_from([0.1, 1e200])
)
def test_small_tied_or_huge_scores_agree_with_scipy_and_are_undefined_just_where_constant(rows, scale):
    scores, gold = np.array(rows, float).T
    found = correlation.Correlations(scores, gold * scale, [np.arange(len(rows))]).observed()
    with warnings.catch_warnings(action="ignore"):
        expected = [stats.pearsonr(scores, gold)[0], stats.spearmanr(scores, gold)[0]]
    assert found[:2] == pytest.approx(expected, abs=1e-9, nan_ok=True)


def test_the_bootstrap_interval_of_normal_data_is_close_to_fishers():
    rng = np.random.default_rng(0)
    gold = rng.normal(size=800)
    scores = gold + rng.normal(size=800)
    resampled = np.concatenate([*correlation.Correlations(scores, gold, [np.arange(800)]).resampled()])
    expected = stats.pearsonr(scores, gold).confidence_interval()
    assert correlation.interval(resampled[:, 0]) == pytest.approx(expected, abs=0.007)


def test_auc_is_the_share_of_yes_and_no_couples_in_the_right_order():
    assert correlation.auc(np.array([0.9, 0.5, 0.5, 0.1, 0.7]), np.array([1, 1, 0, 0, 0])) == pytest.approx(4.5 / 6)
    assert math.isnan(correlation.auc(np.arange(3.0), np.arange(3.0)))


def test_equally_good_systems_are_rarely_called_different_and_a_worse_one_nearly_always():
    rng = np.random.default_rng(1)

    def significant(noise):
        gold = rng.normal(size=60)
        before, after = gold + rng.normal(size=60), 100 * (gold + noise * rng.normal(size=60))
        return significance.of_correlations(before, after, gold).p_value < significance.LEVEL

    assert 2 <= sum(significant(1) for _ in range(150)) <= 15
    assert sum(significant(6) for _ in range(20)) >= 17


def test_the_p_value_of_a_few_queries_is_that_of_trying_every_swap():
    before, after = np.array([0.9, 0.8, 1, 0.5, 0.7, 0.2, 0.6]), np.array([0.5, 0.7, 0.2, 0.6, 0.1, 0.2, 0.3])
    exact = stats.permutation_test((after - before,), np.mean, permutation_type="samples").pvalue
    assert significance.of_means(before, after).p_value == pytest.approx(exact, abs=0.02)
    assert significance.of_means(before, before).p_value == 1


def named(*figures):
    return dict(zip(("ndcg", "precision", "mrr", "top_hit"), figures, strict=True))


def test_rank_figures_match_worked_values():
    ndcg = (1 / math.log2(3) + 1 / math.log2(5)) / (1 + 1 / math.log2(3) + 1 / 2)
    assert rank_figures([False, True, False, True], relevant=3, k=5) == pytest.approx(named(ndcg, 0.4, 0.5, 0))
    assert rank_figures([True, True], relevant=9, k=2) == named(1, 1, 1, 1)
    assert rank_figures([], relevant=1, k=3) == named(0, 0, 0, 0)
