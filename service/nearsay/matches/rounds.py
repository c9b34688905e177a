"""Asking about one pair after another, and learning from the answers in rounds, with no job.

Nothing is stored, so the matches themselves change only when `match` runs again.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from nearsay.algorithms.linkage.comparing import Pairs
from nearsay.algorithms.linkage.deciding import Rated
from nearsay.algorithms.linkage.model import Model
from nearsay.algorithms.linkage.records import pair_keys
from nearsay.matches.comparison import Comparison
from nearsay.matches.latest import kept_comparison, open_questions
from nearsay.matches.learning import worth_asking
from nearsay.matches.results import Question
from nearsay.matches.saving import kept
from nearsay.results.reading import ResultInfo
from nearsay.store.database import Database
from nearsay.store.transaction import Transaction
from nearsay.verdicts.stored import Verdict

VERDICTS_A_ROUND = 10
# A pair counts as doubtful if its log odds are nearer to zero than this, which is a probability from 20% to 80%.
_DOUBTFUL_LOG_ODDS = 1.4
# A memory budget.
_KEPT_ROUNDS = 20


@dataclass(frozen=True)
class Estimate:
    """After some `verdicts`: how many pairs are `likely` the same, and what share of those should be `right`."""

    verdicts: int
    calibrated: bool
    likely: int
    right: float | None
    doubtful: int


@dataclass(frozen=True)
class Turn:
    """The next `question`, if any is left, and the `key` that skips it. `estimates` ends with the present round's."""

    key: int | None
    question: Question | None
    verdicts: list[Verdict]
    estimates: list[Estimate]


@dataclass(frozen=True)
class _Learner:
    job: int
    comparison: Comparison
    candidates: Pairs
    untaught: Model
    rounds: dict[int, tuple[Estimate, Rated]] = field(default_factory=dict)

    def after(self, tx: Transaction, verdicts: Sequence[Verdict]) -> tuple[Estimate, Rated]:
        if found := self.rounds.get(key := hash(tuple(verdicts))):
            return found
        rulings = self.comparison.rulings(tx, list(verdicts))
        pairs, judged = self.comparison.lesson(tx, self.candidates, rulings)
        model = self.untaught.taught(pairs, judged)
        rivals, ruled = model.rivals(pairs), rulings.on(pairs.left, pairs.right)
        rated = Rated.of(model, pairs, rivals, ruled, explain=False)
        likely = rated.probability[rated.probability >= 0.5]
        doubtful = np.count_nonzero(np.isnan(ruled) & (abs(rated.log_odds) < _DOUBTFUL_LOG_ODDS))
        right = float(likely.mean()) if len(likely) else None
        estimate = Estimate(len(verdicts), judged.is_enough, len(likely), right, int(doubtful))
        if len(self.rounds) >= _KEPT_ROUNDS:
            self.rounds.clear()
        found = self.rounds[key] = estimate, worth_asking(model, pairs, rivals, ruled, len(judged.same))
        return found


def next_turn(db: Database, tx: Transaction, result: ResultInfo, skipped: Collection[int]) -> Turn:
    """Choose a question with the model of the last full round. Estimates are for no verdict and the last two rounds."""
    learner = _learner(db, tx, result)
    comparison = learner.comparison
    verdicts = comparison.verdicts(tx)
    learned = len(verdicts) - len(verdicts) % VERDICTS_A_ROUND
    rounds = [learner.after(tx, verdicts[:n]) for n in sorted({0, max(learned - VERDICTS_A_ROUND, 0), learned})]
    asked, rulings = rounds[-1][1], comparison.rulings(tx, verdicts)
    asked = asked.take(~np.isin(pair_keys(asked.left, asked.right), list(skipped)))
    # One of the first few pairs nearly always still needs a verdict, so the others' records are read only if none does.
    found = open_questions(tx, comparison, rulings, asked.take(slice(2 * VERDICTS_A_ROUND)))
    found = found or open_questions(tx, comparison, rulings, asked)
    key = next(iter(found), None)
    return Turn(key, None if key is None else found[key], verdicts, [estimate for estimate, _ in rounds])


def _learner(db: Database, tx: Transaction, result: ResultInfo) -> _Learner:
    """A comparison can be large, so a process holds only the one that was last asked about."""
    slot = db.cached("match rounds", dict[str, _Learner])
    if (learner := slot.get("latest")) is None or learner.job != result.job:
        comparison = kept_comparison(db, tx, result)
        candidates = comparison.pairs(kept(tx, result))
        learner = slot["latest"] = _Learner(result.job, comparison, candidates, comparison.untaught(candidates))
    return learner
