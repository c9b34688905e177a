import itertools
import math
import random

import numpy as np
import pytest

import toy_people
from nearsay.algorithms.linkage.amounts import amount, holds_amounts
from nearsay.algorithms.linkage.asking import questions
from nearsay.algorithms.linkage.calibration import Calibration, probability
from nearsay.algorithms.linkage.comparing import Compared, Statistics, candidates, right_postings
from nearsay.algorithms.linkage.features import FEATURES
from nearsay.algorithms.linkage.groups import grouped
from nearsay.algorithms.linkage.model import Judged, built_in
from nearsay.algorithms.linkage.reading import read
from nearsay.algorithms.linkage.rulings import Rulings
from nearsay.algorithms.match_scores import word_vectors
from nearsay.algorithms.subwords import hashed
from nearsay.analysis.analyser import Analyser


def compared(rows, lefts=None, of_amounts=None):
    """Each row is a text and then its fields."""
    columns = [*zip(*rows, strict=True)]
    found = read(Analyser().words, columns, of_amounts or [False] * len(columns), None)
    vectors = word_vectors(hashed(found.tokens, 32), np.ones(len(found.tokens)))
    return Compared.of(found, vectors, Statistics.of(found, lefts or len(rows)))


def features(rows, a=0, b=1, **options):
    found = compared(rows, **options).pairs(np.array([a]), np.array([b])).features[0]
    return [dict(zip(FEATURES, part.tolist(), strict=True)) for part in found]


def rulings(size, verdicts):
    a, b, same = np.array(verdicts, np.int64).reshape(-1, 3).T
    return Rulings(size, a, b, same > 0, np.ones(len(a), bool))


@pytest.fixture(scope="module")
def people():
    rows = toy_people.people(300)
    lists = compared([[row[key] or "" for key in ("text", *toy_people.FIELDS)] for row in rows])
    size = len(rows)
    pairs = lists.pairs(*candidates(lists, right_postings(lists.records, size, 6), size, np.arange(size), 6, size))
    same = np.array(
        [toy_people.are_same(rows[a]["id"], rows[b]["id"]) for a, b in zip(pairs.left, pairs.right, strict=True)]
    )
    return lists, pairs, same


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("K.L.P. Logistics", "KLP Logistics"),
        ("Wal Mart", "Walmart"),
        ("water 0.5 l", "water 500ml"),
        ("board 12 in", "board 30.48 cm"),
        ("Mühle Söll", "Muehle Soell"),
        ("Twenty-First Street", "21st Street"),
        ("Henry VIII", "Henry 8"),
        ("Иван Петров", "Petrov, Ivan"),
        ("020 7946 0958", "02079460958"),
        ("Smith & Sons", "Smith and Sons"),
    ],
)
def test_two_ways_to_write_one_value_are_equal(one, other):
    assert features([[one], [other]])[0]["equal"] == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("water 0.5 l", "water 500 g"),
        ("1 23 Mill Rd", "123 Mill Rd"),
        ("A.B.C.", "A.C.B."),
        ("李明", "黎明"),
        ("21st", "1st"),
    ],
)
def test_values_that_only_look_alike_are_not(one, other):
    assert features([[one], [other]])[0]["equal"] == 0


@pytest.mark.parametrize("blank", ["", "N/A", "null", " - "])
def test_a_missing_value_counts_neither_for_nor_against(blank):
    _, field, whole = features([["Ann Lee", "Leeds"], ["Ann Lee", blank]])
    assert not any(field.values())
    assert (whole["equal"], whole["conflict"]) == (1, 0)


def test_agreeing_on_a_rare_value_counts_for_more():
    rows = [["Ann Lee", "Ely"]] * 2 + [["Ann Lee", "Leeds"]] * 2 + [[f"other {n}", "Leeds"] for n in range(200)]
    pairs, model = compared(rows).pairs(np.array([0, 2]), np.array([1, 3])), built_in([False, False], True)
    rare, common = model.shares(pairs, model.rivals(pairs))[:, 1]
    assert rare > common


def test_amounts_are_read_however_they_are_written_and_compared_by_their_ratio():
    assert {amount(text) for text in ("1,299.00", "1.299,00 €", "$1299", "1 299", "USD 1299.0")} == {1299}
    assert all(math.isnan(amount(text)) for text in ("", "about 5", "1-2"))
    assert holds_amounts(["$5", "12.50", ""]) and not holds_amounts(["2119", "3165"])
    rows = [["a", "100.00"], ["a", "$100"], ["a", "105.50"], ["a", "900.00"]]
    nearness = [features(rows, 0, b, of_amounts=[False, True])[1]["spelling"] for b in (1, 2, 3)]
    assert nearness == pytest.approx([1, 1 - math.log(1.055) ** 0.5 / 2, 1 - math.log(9) ** 0.5 / 2], abs=1e-3)


def test_features_do_not_depend_on_the_side_or_on_the_other_pairs(people):
    lists, pairs, same = people
    assert same.sum() == 100
    assert np.allclose(lists.pairs(pairs.right, pairs.left).features, pairs.features, atol=2e-3)
    for at in random.Random(0).sample(range(len(pairs)), 20):
        assert np.allclose(lists.pairs(pairs.left[[at]], pairs.right[[at]]).features, pairs.features[at], atol=2e-3)


def test_verdicts_move_the_model_and_its_shares_add_up(people):
    _, pairs, same = people
    untaught = built_in([False] * 3, True).adapted(pairs)
    odds = untaught.log_odds(pairs, untaught.rivals(pairs))
    assert np.mean((odds > 0) == same) > 0.99
    asked = questions(pairs, odds, np.ones(len(pairs), bool), 40, 0)
    assert len(set(asked)) == 40 and abs(odds[asked[0]]) == abs(odds).min()
    assert (odds[asked[1:20:2]] > 1).all()
    for answer in (True, False):
        model = untaught.taught(pairs, Judged(asked, np.full(40, answer)))
        rivals = model.rivals(pairs)
        stated = model.stated(model.log_odds(pairs, rivals))
        assert np.mean((stated[asked] > 0.5) == answer) > 0.9
        assert 1 / (1 + np.exp(-model.shares(pairs, rivals).sum(axis=1))) == pytest.approx(stated, abs=1e-4)


@pytest.mark.parametrize(("share_right", "least", "most"), [(1, 0.97, 0.999), (0.8, 0.7, 0.8)])
def test_the_stated_probability_levels_off_where_the_verdicts_do(share_right, least, most):
    calibration = Calibration.of(np.linspace(3, 12, 100), np.arange(100) % 10 < 10 * share_right)
    odds = np.linspace(-30, 30, 121)
    stated = probability(odds * calibration.scale(odds))
    assert least < stated[-1] < most and stated[0] > 0 and (np.diff(stated) >= -1e-12).all()
    assert ((stated > 0.5) == (odds > 0)).all()


def test_groups_do_not_chain():
    left, right = np.array([0, 1, 0]), np.array([1, 2, 2])
    groups = grouped(left, right, np.array([0.9, 0.8, 0.1]), 0.5, rulings(3, []))
    assert groups[0] == groups[1] != groups[2]
    assert len({*grouped(left, right, np.array([0.9, 0.8, 0.3]), 0.5, rulings(3, []))}) == 1


@pytest.mark.parametrize("seed", range(20))
def test_groups_obey_every_verdict_whatever_the_probabilities(seed):
    rng = random.Random(seed)
    thing, every = [rng.randrange(5) for _ in range(14)], [*itertools.combinations(range(14), 2)]
    verdicts = [(a, b, thing[a] == thing[b]) for a, b in rng.sample(every, 20)]
    left, right = np.array(rng.sample(every, 50)).T
    given = rulings(14, verdicts)
    groups = grouped(left, right, np.array([rng.random() ** 0.3 for _ in left]), 0.5, given)
    a, b = np.array(every).T
    ruled = given.on(a, b)
    known = ~np.isnan(ruled)
    assert known.sum() >= len(verdicts)
    assert (ruled[known] == (np.array(thing)[a] == np.array(thing)[b])[known]).all()
    assert (ruled[known] == (groups[a] == groups[b])[known]).all()
