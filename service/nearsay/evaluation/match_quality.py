"""How well the latest `match` of some lists decides judged pairs: those of a dataset, or else the stored verdicts."""

import numpy as np

from nearsay.algorithms import refusing
from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.hashing import mixed
from nearsay.algorithms.linkage.model import Judged
from nearsay.algorithms.measures import Saturation
from nearsay.errors import InputError
from nearsay.evaluation.classify_quality import TARGETS
from nearsay.evaluation.correlation import interval, resamples
from nearsay.evaluation.outcomes import Outcome, figure, keys_of
from nearsay.evaluation.significance import LIKELY, f1_of_sums, f1_terms
from nearsay.evaluation.task import Progress, Trial
from nearsay.matches.api import MATCHES
from nearsay.matches.latest import kept_comparison
from nearsay.matches.saving import kept

_FOLDS = 5
_NONE_DIFFERENT = (
    "no pair is judged different, so a wrong match cannot show: only the recall means anything, not the precision, "
    "F1 or their intervals, and no threshold is given; add some pairs that are different"
)


class MatchQuality:
    """Measures `match`. A verdict is scored by a model that did not learn it, and a pair never compared scores 0."""

    def __init__(self, trial: Trial) -> None:
        self._trial, self._result = trial, MATCHES.find(trial.tx, trial.method.lists, None)
        self._comparison = kept_comparison(trial.space.db, trial.tx, self._result)
        self._verdicts = self._comparison.verdicts(trial.tx)
        if trial.items is None:
            self._ids = [(each.id, each.match_id) for each in self._verdicts]
            self._gold = [None if each.changed else float(each.same) for each in self._verdicts]
        else:
            self._ids = [(item.text_a, item.text_b or "") for item in trial.items]
            self._gold = [item.score for item in trial.items]
        if not self._ids:
            raise InputError("the lists have no verdicts to evaluate on; add some, or name a dataset of judged pairs")
        if {*self._gold} - {0, 1, None}:
            raise InputError("the dataset's scores are not all yes or no; give one of id, match_id and same")

    def outcome(self, measure: str, constants: Saturation, progress: Progress) -> Outcome:
        method, (ours, theirs) = self._trial.method, self._comparison.rows_of(self._trial.tx, self._ids)
        ends = np.array([(ours.get(a, -1), theirs.get(b, -1)) for a, b in self._ids])
        gold, scores = np.array(self._gold, float), np.full(len(ends), np.nan)
        usable = (ends.min(axis=1) >= 0) & (ends[:, 0] != ends[:, 1]) & ~np.isnan(gold)
        if not gold[usable].any():
            raise InputError(
                f"no pair that is judged the same has both its ids among the records that job {self._result.job} "
                "matched; check the order of the corpora, or run `nearsay match` again"
            )
        scores[usable], learned = self._probabilities(ends[usable].min(axis=1), ends[usable].max(axis=1), progress)
        p, same = scores[usable], gold[usable] > 0
        terms = np.column_stack([f1_terms(p, same), p >= LIKELY, same])
        observed, resampled = _figures(terms.sum(axis=0)), [_figures(each @ terms) for each in resamples(len(terms))]
        points = refusing.curve(p[p > 0], same[p > 0], int(same.sum()))
        targets = () if same.all() else TARGETS
        thresholds = {f"{target:g}": _threshold(refusing.reaching(points, target)) for target in targets}
        matching = {"job": self._result.job, "fields": self._comparison.arguments.fields, "learned": learned}
        return Outcome(
            kind="match",
            measure="match",
            parameters={"match": method.match, "include_learned": method.include_learned},
            figures={name: figure(float(value)) for name, value in observed.items()}
            | {"matching": matching | {"thresholds": thresholds}},
            intervals={name: interval(np.concatenate([each[name] for each in resampled])) for name in observed},
            scored=len(p),
            coverage=round(float(np.mean(p[same] > 0)), 6),
            warnings=[_NONE_DIFFERENT] * bool(same.all()) + self._warnings(learned, len(p)),
            worst=[],
            keys=keys_of(self._ids),
            scores=[*map(figure, scores)],
            gold=self._gold,
        )

    def _probabilities(self, a: Integers, b: Integers, progress: Progress) -> tuple[Numbers, int]:
        """Return each pair's probability, and how many of the pairs have verdicts that the model learns."""
        tx, comparison = self._trial.tx, self._comparison
        candidates = comparison.pairs(kept(tx, self._result))
        untaught = comparison.untaught(candidates)
        pairs, judged = comparison.lesson(tx, candidates, comparison.rulings(tx, self._verdicts))
        places, found = pairs.find(a, b), np.zeros(len(a))
        is_learned, is_candidate = np.isin(places, judged.places), (places >= 0) & (places < len(candidates))
        fold_of = np.full(len(pairs) + 1, -1)
        if not self._trial.method.include_learned:
            fold_of[places[is_learned]] = mixed(pairs.keys[places[is_learned]]) % np.uint64(_FOLDS)
        for fold in np.unique(fold_of[places]).tolist():
            progress((fold + 1) / (_FOLDS + 1))
            taught, scored = (fold_of[judged.places] != fold) | (fold < 0), is_candidate & (fold_of[places] == fold)
            model = untaught.taught(pairs, Judged(judged.places[taught], judged.same[taught]))
            found[scored] = model.stated(model.log_odds(pairs, model.rivals(pairs))[places[scored]])
        return found, int(is_learned.sum())

    def _warnings(self, learned: int, scored: int) -> list[str]:
        some = f"{learned:,} of the {scored:,} pairs are verdicts"
        if self._trial.method.include_learned:
            warnings = [f"{some} that the model learned, so it may score higher here than on new ones"]
        else:
            warnings = [f"{some}, so each fifth of those was scored by a model that had not learned it"]
        if self._trial.items is None:
            warnings.append("`match --ask` chooses the hardest pairs, so whole lists do better than its verdicts show")
        return warnings if learned else []


def _threshold(point: refusing.CurvePoint | None) -> dict[str, float | None] | None:
    if point is None:
        return None
    # The curve's `answered` is the pairs found divided by the true pairs, so times the precision it is the recall.
    recall = figure(point.answered * point.right)
    return {"min_probability": point.min_confidence, "precision": point.right, "recall": recall}


def _figures(sums: Numbers) -> dict[str, Numbers]:
    """Return F1, precision and recall. `sums` has the two `f1_terms`, the pairs found, and the true pairs."""
    with np.errstate(invalid="ignore"):
        return {"f1": f1_of_sums(sums), "precision": sums[..., 0] / sums[..., 2], "recall": sums[..., 0] / sums[..., 3]}
