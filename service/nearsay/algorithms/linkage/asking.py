"""Choosing the pairs whose verdicts would teach most."""

import numpy as np

from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.hashing import mixed
from nearsay.algorithms.linkage.comparing import Pairs
from nearsay.algorithms.linkage.words import Flags

# One question in this many is about a likely pair, drawn at random. Without those, nothing would show how often the
# likely pairs are right. The others are the most doubtful pairs.
_CHECK_EVERY = 10
_LIKELY_LOG_ODDS = 1.4
_POOL = 20


def questions(pairs: Pairs, log_odds: Numbers, is_open: Flags, count: int) -> Integers:
    """Return the places of up to `count` open pairs, such that the first few are a good choice however few they are."""
    places = np.flatnonzero(is_open)
    likely = places[log_odds[places] > _LIKELY_LOG_ODDS]
    checks = _varied(pairs, log_odds, likely, mixed(pairs.keys[likely]), count // _CHECK_EVERY)
    places = places[~np.isin(places, checks)]
    chosen = _varied(pairs, log_odds, places, abs(log_odds[places]), count)
    turns = np.minimum(np.arange(len(checks)) * (_CHECK_EVERY - 1) + _CHECK_EVERY // 2, len(chosen))
    return np.insert(chosen, turns, checks)[:count]


def _varied(pairs: Pairs, log_odds: Numbers, places: Integers, costs: Numbers | Integers, count: int) -> Integers:
    """Return the places of least cost. A pair that only repeats an earlier one, as a pair of copies does, goes last."""
    if len(places) > _POOL * count:
        cheapest = np.argpartition(costs, _POOL * count)[: _POOL * count]
        places, costs = places[cheapest], costs[cheapest]
    places = places[np.lexsort((places, costs))]
    is_repeat = np.ones(len(places), bool)
    is_repeat[np.unique(pairs.score[places] + 1j * log_odds[places], return_index=True)[1]] = False
    return places[np.argsort(is_repeat, kind="stable")][:count]
