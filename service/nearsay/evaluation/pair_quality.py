"""How closely a measure's scores follow people's."""

import numpy as np

from nearsay.algorithms.bags import Numbers
from nearsay.algorithms.measures import Saturation
from nearsay.evaluation import correlation
from nearsay.evaluation.adding import warnings_about
from nearsay.evaluation.correlation import Correlations, interval, standardised
from nearsay.evaluation.learned import learned_warnings
from nearsay.evaluation.outcomes import MOST_MISSES, Outcome, figure, keys_of
from nearsay.evaluation.results import Miss
from nearsay.evaluation.task import Progress, Trial
from nearsay.search.pairs import PairScorer

_WHOLE = ("pearson", "spearman", "all_nrm", "mean")


class PairQuality:
    """Measures correlation on pairs. Pairs without a human score are scored too, as SemEval's output needs them."""

    def __init__(self, trial: Trial) -> None:
        tx, space, items = trial.tx, trial.space, trial.items or ()
        self._items = items
        self._pairs = [(item.text_a, item.text_b or "") for item in items]
        self._scorer = PairScorer(tx, space, self._pairs, index=trial.index, stats=trial.method.stats)
        self._learned = learned_warnings(tx, space, [*{text for pair in self._pairs for text in pair}], "texts")
        self._rated = np.flatnonzero([item.score is not None for item in items])
        self._gold = np.array([item.score for item in items if item.score is not None], np.float64)

    def headline(self, measure: str, constants: Saturation, progress: Progress) -> float | None:
        progress(0)
        return figure(correlation.pearson(self._scorer.scores(measure, constants)[self._rated], self._gold))

    def outcome(self, measure: str, constants: Saturation, progress: Progress) -> Outcome:
        scores = self._scorer.scores(measure, constants)
        rated = scores[self._rated]
        names = np.array([item.subset for item in self._items if item.score is not None], np.object_)
        subsets = {name: np.flatnonzero(names == name) for name in dict.fromkeys(names)}
        correlations = Correlations(rated, self._gold, list(subsets.values()))
        resampled: list[Numbers] = []
        for block in correlations.resampled():
            resampled.extend(block)
            progress(len(resampled) / correlation.RESAMPLES)
        values = [*map(figure, correlations.observed())]
        intervals = [*map(interval, np.array(resampled).T)]
        each = {
            name: {
                "scored": len(rows),
                "pearson": values[at],
                "spearman": values[at + 1],
                "intervals": {"pearson": intervals[at], "spearman": intervals[at + 1]},
            }
            for at, (name, rows) in zip(range(len(_WHOLE), len(values), 2), subsets.items(), strict=True)
        }
        warnings = [*warnings_about(self._items), *self._learned]
        if values[0] is None:
            warnings.append(f"the correlation is undefined: {_why_undefined(self._gold)}")
        else:
            warnings += [
                f"the correlation in subset {name!r} is undefined, and the Mean leaves it out: "
                + _why_undefined(self._gold[rows])
                for name, rows in subsets.items()
                if each[name]["pearson"] is None
            ]
        auc = figure(correlation.auc(rated, self._gold))
        return Outcome(
            kind="pairs",
            measure=measure,
            parameters={"k1": constants.k1, "b": constants.b, "stats": self._scorer.stats},
            figures={**dict(zip(_WHOLE, values, strict=False)), "auc": auc, "subsets": each},
            intervals=dict(zip(_WHOLE, intervals, strict=False)),
            scored=len(rated),
            coverage=self._scorer.total_coverage,
            warnings=warnings,
            worst=self._worst(scores, measure, constants),
            keys=keys_of(self._pairs),
            scores=scores.tolist(),
            gold=[item.score for item in self._items],
        )

    def _worst(self, scores: Numbers, measure: str, constants: Saturation) -> list[Miss]:
        """Return the pairs furthest from their human scores, in standard deviations, since the two scales differ."""
        distances = np.abs(standardised(scores[self._rated]) - standardised(self._gold))
        rows: list[int] = self._rated[np.argsort(-distances, kind="stable")[:MOST_MISSES]].tolist()
        return [
            Miss.abridged(
                *self._pairs[row],
                self._items[row].score,
                float(scores[row]),
                self._scorer.explain(row, measure, constants),
            )
            for row in rows
        ]


def _why_undefined(gold: Numbers) -> str:
    if len(gold) == 1:
        return "there is only one scored pair"
    return "the human scores are constant" if gold.min() == gold.max() else "the measure's scores are constant"
