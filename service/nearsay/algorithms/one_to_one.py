"""Pairs the texts of two lists, so that no text is in more than one pair. A link is a scored candidate pair."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from nearsay.algorithms.arrays import ranks_in_runs
from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.match_scores import DECIMALS
from nearsay.algorithms.matching import Links

# Takes some left rows, some right rows and a count, and returns about that many links for each left row.
LookAgain = Callable[[Integers, Integers, int], Links]

# A limit on how many links each left text has in the first round.
CHOICES = 6
# A pair this far ahead of its rivals on both sides is never split to make two weaker pairs. No tuning is recorded.
_CLEAR_LEAD = 0.15
# Limits on time. The solver's grows with the square of the texts that compete, so more than this many are solved in
# turns, best first. The others limit the links of a later round, those of one text in it, and the rounds.
_SOLVED_AT_ONCE = 5_000
_LINKS_A_ROUND = 50_000
_MOST_CHOICES = 500
_ROUNDS = 20


def one_to_one(
    fingerprints: Integers, lefts: int, is_free: NDArray[np.bool_], links: Links, look_again: LookAgain,
    allowed: Callable[[Links], Links],
) -> Links:  # fmt: skip
    """Pair off the texts that are free. The first `lefts` are the left list, and copies have equal `fingerprints`.

    `links` has each left text's `CHOICES` best, with scores from 0 to 1. If other texts take all of them, `look_again`
    finds new links among the texts still free. `allowed` drops the links that may not be chosen.
    """
    chosen, choices, is_free, is_left = list[Links](), CHOICES, is_free.copy(), np.arange(len(is_free)) < lefts

    def choose(found: Links) -> None:
        chosen.append(allowed(found))
        is_free[chosen[-1].left] = is_free[chosen[-1].right] = False

    def free() -> tuple[Integers, Integers]:
        return np.flatnonzero(is_free & is_left), np.flatnonzero(is_free & ~is_left)

    choose(_identical(fingerprints, *free()))
    for _ in range(_ROUNDS):
        choose(assigned(allowed(links.take(is_free[links.left] & is_free[links.right]))))
        choose(_copies(chosen[-1], fingerprints, *free()))
        unpaired, remaining = free()
        unpaired = unpaired[np.bincount(links.left, minlength=lefts)[unpaired] >= choices]
        if not len(unpaired) or not len(remaining):
            break
        choices = int(np.clip(_LINKS_A_ROUND // len(unpaired), CHOICES, _MOST_CHOICES))
        links = look_again(unpaired, remaining, choices)
    return Links.joined(chosen)


def assigned(links: Links) -> Links:
    """Choose the links with a clear lead and, from the rest, those that share no text and have the highest total."""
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
    # Each left text also gets a column that stands for no match. Scores become integers, as fractions can hang the
    # solver.
    alone = np.arange(len(lefts))
    gains = np.concatenate([np.rint(links.score * 10**DECIMALS), np.zeros(len(alone))]) + 1
    places = np.r_[rows, alone].astype(np.int32), np.r_[columns, len(rights) + alone].astype(np.int32)
    _, given = min_weight_full_bipartite_matching(csr_array((gains, places)), maximize=True)
    return links.take(given[rows] == columns)


def _leads(texts: Integers, links: Links) -> Numbers:
    """How far each link is ahead of its text's next best, or zero where it is not the best."""
    order = np.lexsort((-links.score, texts))
    ranked = Links(texts[order], texts[order], links.score[order])
    leads = np.zeros(len(links))
    leads[order] = np.where(ranked.ranks == 0, ranked.margins, 0)
    return leads


def _copies(chosen: Links, fingerprints: Integers, left: Integers, right: Integers) -> Links:
    """Pair the free copies of each chosen pair's two texts, since there may be more copies than a text has links."""
    ours, theirs = _by_fingerprint(fingerprints, left), _by_fingerprint(fingerprints, right)
    best, found = chosen.take(np.argsort(-chosen.score, kind="stable")), []
    for a, b, score in zip(
        fingerprints[best.left].tolist(), fingerprints[best.right].tolist(), best.score, strict=True
    ):
        if count := min(len(ours[a]), len(theirs[b])):
            found.append(Links(np.array(ours[a][:count]), np.array(theirs[b][:count]), np.full(count, score)))
            del ours[a][:count], theirs[b][:count]
    return Links.joined(found)


def _by_fingerprint(fingerprints: Integers, rows: Integers) -> defaultdict[int, list[int]]:
    found = defaultdict(list)
    for row, fingerprint in zip(rows.tolist(), fingerprints[rows].tolist(), strict=True):
        found[fingerprint].append(row)
    return found


def _identical(fingerprints: Integers, left: Integers, right: Integers) -> Links:
    """Pair the texts that have the same words in the same order: the first copy with the first, and so on."""
    a, b = (rows[np.argsort(fingerprints[rows], kind="stable")] for rows in (left, right))
    ours, theirs = fingerprints[a], fingerprints[b]
    places = np.searchsorted(theirs, ours) + ranks_in_runs(ours)
    paired = places < np.searchsorted(theirs, ours, "right")
    return Links(a[paired], b[places[paired]], np.ones(np.count_nonzero(paired)))
