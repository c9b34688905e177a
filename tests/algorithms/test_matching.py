import itertools
import math
import random
import re

import numpy as np
import pytest

from nearsay.algorithms import matching, one_to_one
from nearsay.algorithms.bags import numbered
from nearsay.algorithms.match_scores import Rarities, Scorer, word_vectors
from nearsay.algorithms.matching import Links, Matcher, TextList
from nearsay.algorithms.subwords import hashed


def prepared(left, right, left_groups=None, right_groups=None):
    words, bags = numbered(text.split() for text in left + right)
    a = TextList(bags.take(np.arange(len(left))), np.array(left_groups or [0] * len(left)))
    b = TextList(bags.take(np.arange(len(left), len(bags))), np.array(right_groups or [0] * len(right)))
    return (
        Scorer(Rarities.of(words, a.bags, b.bags).weights(words), word_vectors(hashed(words, 64), np.ones(len(words)))),
        a,
        b,
    )


def best(scorer, left, right, count):
    return Links.joined(list(Matcher(scorer, right, len(left), count).best(left, np.arange(len(left)))))


def paired(left, right, least=0, **groups):
    scorer, a, b = prepared(left, right, **groups)

    def look(hopeful, remaining, choices):
        links = best(scorer, a.take(hopeful), b.take(remaining - len(a)), choices)
        return Links(hopeful[links.left], remaining[links.right], links.score).take(links.score >= least)

    prints, rows = np.append(a.fingerprints, b.fingerprints), np.arange(len(a) + len(b))
    links = look(rows[: len(a)], rows[len(a) :], one_to_one.CHOICES)
    chosen = one_to_one.one_to_one(
        prints, len(a), np.append(a.bags.lengths, b.bags.lengths) > 0, links, look, lambda links: links
    )
    return Links(chosen.left, chosen.right - len(a), chosen.score).take(np.argsort(chosen.left))


def names(seed, count):
    chance = random.Random(seed)
    words = ["".join(chance.choices("abcdeé12中", k=chance.randint(1, 7))) for _ in range(60)]
    return [" ".join(chance.choices(words, k=chance.randint(1, 5))) for _ in range(count)]


def scores_by_loops(left, right):
    """The formula of docs/match.md."""

    def features(word):
        return {f" {word} "[at : at + 3] for at in range(len(word))} | {("whole", word)}

    def idf(has):
        counts, total = [sum(has(text.split()) for text in side) for side in (left, right)], len(left) + len(right)
        df = max(sum(counts), (counts[0] - 1) * total / len(left), (counts[1] - 1) * total / len(right))
        return 1 + math.log((1 + total) / df)

    words = {word for text in left + right for word in text.split()}
    shared = set(" ".join(left).split()) & set(" ".join(right).split())
    of = {word: features(word) for word in words}
    word_idf = {word: idf(lambda text, word=word: word in text) for word in words}
    feature_idf = {f: idf(lambda text, f=f: any(f in of[word] for word in text)) for f in set().union(*of.values())}

    def vectors(text):
        own = set(text.split())
        spelling = []
        for f, rarity in feature_idf.items():
            weights = [word_idf[word] ** 0.5 / len(of[word]) ** 0.25 for word in own if f in of[word]]
            emphasis = 1.5 if f[0] == "whole" else 1.4 if any(map(str.isdigit, f)) else 1
            if f[0] == "whole" and f[1] in shared and len(f[1]) >= 4 and re.search("[a-e][12]", f[1]):
                emphasis = 5
            spelling.append(emphasis * rarity * sum(weights) / max(len(weights), 1))
        meaning = sum(word_idf[word] * hashed([word], 64)[0] for word in own)
        return np.concatenate(
            [w**0.5 * np.array(v) / np.linalg.norm(v) for w, v in ((0.75, spelling), (0.25, meaning))]
        )

    return np.array([*map(vectors, left)]) @ np.array([*map(vectors, right)]).T


@pytest.mark.parametrize("seed", range(3))
def test_the_best_links_are_those_of_scoring_every_pair(seed):
    texts = names(seed, 150)
    left, right = texts[:50], texts[50:]
    expected, links = scores_by_loops(left, right), best(*prepared(left, right), 3)
    assert links.score == pytest.approx(expected[links.left, links.right], abs=3e-4)
    assert links.score.reshape(-1, 3) == pytest.approx(-np.sort(-expected)[:, :3], abs=3e-4)


def test_shares_add_up_to_the_score():
    texts = names(0, 60)
    scorer, left, right = prepared(texts[:30], texts[30:])
    links = best(scorer, left, right, 1)
    for a, b, score in zip(links.left, links.right, links.score, strict=True):
        ours, theirs = left.bags.take(np.array([a])), right.bags.take(np.array([b]))
        spellings = scorer.spellings(ours), scorer.spellings(theirs)
        shares = scorer.shares(np.unique(ours.words), *spellings, scorer.meanings(theirs)[0])
        assert shares.sum() == pytest.approx(score, abs=2e-4)


def test_the_quick_search_of_long_lists_finds_nearly_all_that_the_thorough_one_does(monkeypatch):
    chance = random.Random(0)
    right = [" ".join("".join(chance.choices("abcdefgh", k=6)) for _ in range(3)) for _ in range(2000)]
    left = [text[:7] + text[8:-2] for text in right]
    monkeypatch.setattr(matching, "THOROUGH_PAIRS", 0)
    monkeypatch.setattr(matching, "_MOST_POSTINGS", 0)
    monkeypatch.setattr(matching, "_LEAST_POSTINGS_A_TEXT", 200)
    monkeypatch.setattr(matching, "_WORDS_AT_ONCE", 50_000)
    assert np.mean(best(*prepared(left, right), 1).right == np.arange(2000)) > 0.99


def test_word_order_settles_a_tie_however_many_texts_tie():
    right = [" ".join(order) for order in itertools.permutations("abcde")]
    links = best(*prepared(right, right), 2)
    assert links.right[::2].tolist() == list(range(120))
    assert not links.margins[::2].any()


def test_copies_of_a_near_miss_do_not_hide_the_match(monkeypatch):
    monkeypatch.setattr(matching, "_MOST_POSTINGS", 0)
    monkeypatch.setattr(matching, "_LEAST_POSTINGS_A_TEXT", 0)
    right = ["zyx"] * 100 + ["zyx acme north ltd"] + [f"acme north ltd {n}" for n in range(300)]
    assert best(*prepared(["acme north zyx"], right), 1).right.tolist() == [100]


def test_a_code_matches_itself_however_it_is_hyphenated():
    links = best(*prepared(["sony lx-m47/20"], ["sony lxm4702", "sony lxm4720", "sony lx"]), 1)
    assert links.right.tolist() == [1]


@pytest.mark.parametrize("right_groups", [[0, 1, 1, -1], [0, 0, 0, 0]])
def test_texts_match_only_within_their_group(right_groups):
    left_groups = [0, 1, 2, -1]
    links = best(*prepared(["acme"] * 4, ["acme co", "acme inc", "acme", "acme"], left_groups, right_groups), 4)
    wanted = [(a, b) for a in range(3) for b in range(4) if left_groups[a] == right_groups[b]]
    assert sorted(zip(links.left.tolist(), links.right.tolist(), strict=True)) == wanted


@pytest.mark.parametrize(("left", "right"), [(["", "a"], ["", "a"]), ([""], [""]), (["a"], [""])])
def test_a_text_with_no_words_matches_nothing(left, right):
    wanted = [1] if len(left) == 2 else []
    assert best(*prepared(left, right), 2).left.tolist() == paired(left, right).left.tolist() == wanted


@pytest.mark.parametrize("seed", range(20))
def test_close_rivals_get_the_highest_total(seed):
    scores = np.random.default_rng(seed).uniform(0.5, 0.64, (5, 4)).round(4)
    chosen = one_to_one.assigned(Links(*np.indices(scores.shape).reshape(2, -1), scores.ravel()))
    highest = max(scores[rows, range(4)].sum() for rows in itertools.permutations(range(5), 4))
    assert chosen.score.sum() == pytest.approx(highest)


def test_a_clear_pair_is_not_split_to_make_two_weak_ones():
    chosen = one_to_one.assigned(Links(np.array([0, 0, 1]), np.array([0, 1, 0]), np.array([0.9, 0.5, 0.5])))
    assert (chosen.left.tolist(), chosen.right.tolist()) == ([0], [0])


@pytest.mark.parametrize("right", ["acme", "acme inc"])
def test_each_of_many_copies_gets_a_counterpart_of_its_own(right):
    chosen = paired(["acme"] * 5000, [right] * 4500)
    assert len(set(chosen.left)) == len(set(chosen.right)) == len(chosen) == 4500


def test_a_text_that_loses_all_its_choices_looks_again(monkeypatch):
    monkeypatch.setattr(one_to_one, "_SOLVED_AT_ONCE", 10)
    chosen = paired([f"acme {n}" for n in range(50)], [f"acme {'x' * n}" for n in range(1, 41)])
    assert len(set(chosen.left)) == len(set(chosen.right)) == len(chosen) == 40


def test_one_to_one_keeps_to_the_least_score_and_the_groups():
    left, right = ["acme corp", "acme corp", "acme corp"], ["acme corp", "acme ltd of leeds", "acme corp"]
    assert paired(left, right, left_groups=[0, 0, 0], right_groups=[0, 0, 1]).right.tolist() == [0, 1]
    assert paired(left, right, 0.9).right.tolist() == [0, 2]
