"""Giving each text of one list a text of its own from the other."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from nearsay.algorithms.arrays import ranks_in_runs
from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.match_scores import Scorer
from nearsay.algorithms.matching import DECIMALS, Links, Matcher, TextList

# How many links each left text brings to the first round.
CHOICES = 6
# A pair this far ahead of its rivals on both sides is never split to make two weaker pairs.
_CLEAR_LEAD = 0.15
# The solver's time grows with the square of the texts that compete, so more are solved in turns, best first.
_SOLVED_AT_ONCE = 5_000
_LINKS_A_ROUND = 300_000
_MOST_CHOICES = 500
_ROUNDS = 20


def one_to_one(
    scorer: Scorer, left: TextList, right: TextList, links: Links, least: float, progress: Callable[[float], None]
) -> Links:
    """`links` are each left text's `CHOICES` best. One that loses them all looks again among what is left."""
    chosen, choices = [_twins(left, right)], CHOICES
    free_left, free_right = left.groups >= 0, right.groups >= 0
    free_left[chosen[0].left] = free_right[chosen[0].right] = False
    for _ in range(_ROUNDS):
        links = links.take(links.score >= least)
        chosen.append(assigned(links.take(free_left[links.left] & free_right[links.right])))
        free_left[chosen[-1].left] = free_right[chosen[-1].right] = False
        chosen.append(_copies(chosen[-1], left, right, free_left, free_right))
        free_left[chosen[-1].left] = free_right[chosen[-1].right] = False
        hopeful = np.flatnonzero(free_left & (np.bincount(links.left, minlength=len(left)) >= choices))
        remaining = np.flatnonzero(free_right & (right.bags.lengths > 0))
        if not len(hopeful) or not len(remaining):
            break
        choices = int(np.clip(_LINKS_A_ROUND // len(hopeful), CHOICES, _MOST_CHOICES))
        found = []
        for some in Matcher(scorer, right.take(remaining), len(left), choices).best(left, hopeful):
            progress(1 - len(hopeful) / len(left))
            found.append(Links(some.left, remaining[some.right], some.score))
        links = Links.joined(found)
    all_chosen = Links.joined(chosen)
    return all_chosen.take(np.argsort(all_chosen.left))


def margins(chosen: Links, links: Links, texts: int) -> Numbers:
    """How far each chosen link is ahead of its left text's best other one. Below zero, that went to another text."""
    given, rival = np.full(texts, -1), np.zeros(texts)
    given[chosen.left] = chosen.right
    others = links.take(links.right != given[links.left])
    np.maximum.at(rival, others.left, others.score)
    return np.asarray(chosen.score - rival[chosen.left]).round(DECIMALS)


def assigned(links: Links) -> Links:
    """The clear pairs, and then those links that share no text and have the highest total score."""
    chosen = [links.take((_leads(links.left, links) >= _CLEAR_LEAD) & (_leads(links.right, links) >= _CLEAR_LEAD))]
    links = links.take(np.argsort(-links.score, kind="stable"))
    while len(links := links.take(~np.isin(links.left, chosen[-1].left) & ~np.isin(links.right, chosen[-1].right))):
        firsts = np.sort(np.unique(links.left, return_index=True)[1])
        turn = np.isin(links.left, links.left[firsts[:_SOLVED_AT_ONCE]])
        chosen.append(_highest_total(links.take(turn)))
        links = links.take(~turn)
    return Links.joined(chosen)


def _highest_total(links: Links) -> Links:
    (lefts, rows), (rights, columns) = (np.unique(side, return_inverse=True) for side in (links.left, links.right))
    # Each left text has a column of its own too, which stands for no match. The solver can loop on fractions.
    alone = np.arange(len(lefts))
    gains = np.concatenate([np.rint(links.score * 10**DECIMALS), np.zeros(len(alone))]) + 1
    places = (
        np.concatenate([rows, alone]).astype(np.int32),
        np.concatenate([columns, len(rights) + alone]).astype(np.int32),
    )
    _, given = min_weight_full_bipartite_matching(csr_array((gains, places)), maximize=True)
    return links.take(given[rows] == columns)


def _leads(texts: Integers, links: Links) -> Numbers:
    """How far each link is ahead of its text's next best, or zero where it is not the best."""
    order = np.lexsort((-links.score, texts))
    ranked = Links(texts[order], texts[order], links.score[order])
    leads = np.zeros(len(links))
    leads[order] = np.where(ranked.ranks == 0, ranked.margins, 0)
    return leads


def _copies(chosen: Links, left: TextList, right: TextList, free_left: np.ndarray, free_right: np.ndarray) -> Links:
    """Where both texts of a chosen pair have free copies, those are paired too. They may outnumber the links."""
    ours, theirs = _free_by_fingerprint(left, free_left), _free_by_fingerprint(right, free_right)
    best, found = chosen.take(np.argsort(-chosen.score, kind="stable")), []
    prints = left.fingerprints[best.left].tolist(), right.fingerprints[best.right].tolist()
    for a, b, score in zip(*prints, best.score, strict=True):
        if count := min(len(ours[a]), len(theirs[b])):
            found.append(Links(np.array(ours[a][:count]), np.array(theirs[b][:count]), np.full(count, score)))
            del ours[a][:count], theirs[b][:count]
    return Links.joined(found)


def _free_by_fingerprint(texts: TextList, free: np.ndarray) -> defaultdict[int, list[int]]:
    rows = defaultdict(list)
    for row, fingerprint in zip(np.flatnonzero(free).tolist(), texts.fingerprints[free].tolist(), strict=True):
        rows[fingerprint].append(row)
    return rows


def _twins(left: TextList, right: TextList) -> Links:
    """Texts with the same words in the same order, paired off in turn."""
    a, b = (np.argsort(side.fingerprints, kind="stable") for side in (left, right))
    ours, theirs = left.fingerprints[a], right.fingerprints[b]
    places = np.searchsorted(theirs, ours) + ranks_in_runs(ours)
    paired = (places < np.searchsorted(theirs, ours, "right")) & (left.groups[a] >= 0) & (left.bags.lengths[a] > 0)
    return Links(a[paired], b[places[paired]], np.ones(np.count_nonzero(paired)))
