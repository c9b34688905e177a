"""Learning a model from a comparison and the verdicts, and choosing the matches by it."""

from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.linkage.asking import questions
from nearsay.algorithms.linkage.calibration import probability
from nearsay.algorithms.linkage.comparing import Compared, Pairs, candidates, right_postings
from nearsay.algorithms.linkage.deciding import Answer, Rated
from nearsay.algorithms.linkage.model import Model
from nearsay.algorithms.linkage.rulings import Rulings
from nearsay.algorithms.matching import Links
from nearsay.algorithms.one_to_one import one_to_one
from nearsay.jobs.step import Step
from nearsay.limits import QUESTIONS
from nearsay.matches.comparison import Comparison
from nearsay.verdicts.stored import change_warnings

# The default of `min_probability` for the groups of one list.
_LEAST_IN_GROUP = 0.5
# One-to-one maximises a sum of probabilities. Their log odds are first divided by this, or those of all unlikely pairs
# would be nearly 0 and count alike. No tuning of it is recorded.
_FLATTENING = 4


@dataclass(frozen=True)
class Learned:
    """What is kept with a result: its model, each record's `Model.best_two`, and the pairs worth asking about."""

    model: Model
    best: Numbers
    asked: Rated


@dataclass(frozen=True)
class Taught:
    """What a job reports of the verdicts: how many it learned from, and whether those were enough."""

    verdicts: int
    calibrated: bool
    warnings: list[str]


def decided(step: Step, comparison: Comparison, spares: int) -> tuple[Learned, Answer, Taught]:
    arguments, rows, verdicts = comparison.arguments, comparison.rows, comparison.verdicts(step.tx)
    rulings = comparison.rulings(step.tx, verdicts)
    pairs = comparison.pairs(step.load)
    untaught, (pairs, judged) = comparison.untaught(pairs), comparison.lesson(step.tx, pairs, rulings)
    model, chosen = untaught.taught(pairs, judged), Links.joined([])
    if arguments.one_to_one:
        chosen = _paired_off(step, comparison, model, pairs, rulings)
        pairs = comparison.including(step.tx, pairs, chosen.left, chosen.right)
    ruled = rulings.on(pairs.left, pairs.right)
    rivals = model.rivals(pairs)
    rated = Rated.of(model, pairs, rivals, ruled, arguments.explain)
    asked = worth_asking(model, pairs, rivals, ruled, len(judged.same))
    learned = Learned(model, model.best_two(pairs, len(rows)), asked)

    if not rows.first_right:
        least = _LEAST_IN_GROUP if arguments.min_probability is None else arguments.min_probability
        answer = Answer.of_groups(rated, len(rows), least, rulings)
    else:
        given = np.full(rows.lefts, -1)
        given[chosen.left] = chosen.right
        if arguments.one_to_one:
            ranked = rated.ranked(given[rated.left] == rated.right, rated.score)
        else:
            ranked = rated.ranked(rows.fingerprints[rated.left] == rows.fingerprints[rated.right], rated.log_odds)
        shown = ranked.shown(arguments.k, arguments.min_score, arguments.min_probability or 0)
        if arguments.one_to_one:
            shown &= (given[ranked.left] == ranked.right) | (ranked.probability == 1)
        close = ranked.close_calls(shown, bool(arguments.fields))
        answer = Answer.of_matches(ranked, shown, close, rows.lefts, spares and arguments.k + 1 + spares)
    return learned, answer, Taught(len(judged.same), judged.is_enough, change_warnings(verdicts))


def worth_asking(model: Model, pairs: Pairs, rivals: Numbers, ruled: Numbers, verdicts: int) -> Rated:
    """Choose more questions than can be asked for, since some will have been answered by then."""
    at = questions(pairs, model.log_odds(pairs, rivals), np.isnan(ruled), 2 * QUESTIONS, verdicts)
    return Rated.of(model, pairs.take(at), rivals[at], ruled[at], explain=True)


def _paired_off(step: Step, comparison: Comparison, model: Model, pairs: Pairs, rulings: Rulings) -> Links:
    """Match one-to-one the records that no verdict has paired already."""
    rows, left_over = comparison.rows, list[tuple[Integers, Compared]]()

    def links_of(found: Pairs) -> Links:
        links = Links(found.left, found.right, probability(model.alone(found) / _FLATTENING))
        return links.take(found.score >= comparison.arguments.min_score)

    def look_again(unpaired: Integers, remaining: Integers, choices: int) -> Links:
        step.progress(1 - len(unpaired) / rows.lefts)
        some = np.append(unpaired, remaining)
        # Each round's records are among those of the first, so they are read only once.
        left_over[:] = left_over or [(some, comparison.of_rows(step.tx, some))]
        lists, lefts = left_over[0][1].take(np.searchsorted(left_over[0][0], some)), len(unpaired)
        postings = right_postings(lists.records, lefts, choices)
        links = links_of(lists.pairs(*candidates(lists, postings, lefts, np.arange(lefts), choices, rows.lefts)))
        return Links(some[links.left], some[links.right], links.score)

    def allowed(links: Links) -> Links:
        return links.take(rulings.on(links.left, links.right) != 0)

    is_free, is_same = rows.fingerprints != 0, rulings.on(pairs.left, pairs.right) == 1
    is_free[pairs.left[is_same]] = is_free[pairs.right[is_same]] = False
    return one_to_one(rows.fingerprints, rows.lefts, is_free, links_of(pairs), look_again, allowed)
