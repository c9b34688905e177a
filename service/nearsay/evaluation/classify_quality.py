"""Measures how often `classify` is right, which labels it confuses, and how much refusing unsure answers helps."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from nearsay import limits
from nearsay.algorithms import refusing
from nearsay.algorithms.arrays import slices
from nearsay.algorithms.measures import Saturation
from nearsay.classification import tags
from nearsay.classification.classifier import Classifier, Question, reader_of, stored_calibration
from nearsay.classification.results import Classification
from nearsay.errors import InputError
from nearsay.evaluation.correlation import auc
from nearsay.evaluation.outcomes import MOST_MISSES, Outcome, figure
from nearsay.evaluation.queries import Query, choose_queries
from nearsay.evaluation.results import Miss
from nearsay.evaluation.task import Progress, Trial
from nearsay.search import engine
from nearsay.search.pairs import PairScorer
from nearsay.search.queries import analysed

TARGETS = (0.8, 0.9, 0.95, 0.99)  # shares of right answers, for each of which a run gives the confidence needed

_CURVE_STEPS = 100
_MOST_CONFUSIONS = 10


@dataclass(frozen=True)
class _Answer:
    position: int
    query: Query
    found: Classification

    @property
    def is_right(self) -> bool:
        """Whether the best label is right, however low its confidence."""
        return self.found.label in self.query.wanted

    @property
    def given(self) -> set[str]:
        """The tags that were answered, or else the one label."""
        found = self.found
        return {found.label} if found.tags is None and found.label else {tag.label for tag in found.tags or ()}

    def is_given(self, min_confidence: float) -> bool:
        return self.found.label is not None and self.found.confidence >= min_confidence

    def succeeds(self, min_confidence: float) -> bool:
        """Whether the query was answered rightly or, if the index lacks its label, refused.

        An answer of tags is right if it has all the wanted ones and no others.
        """
        is_answered = self.is_given(min_confidence)
        is_right = self.is_right if self.found.tags is None else self.given == self.query.wanted
        return is_answered and is_right if self.query.relevant else not is_answered


def _tag_figures(answers: list[_Answer]) -> dict[str, float | None]:
    """Return the precision, the recall and the micro-F1 over all the queries' tags."""
    right = sum(len(answer.given & answer.query.wanted) for answer in answers)
    given, wanted = sum(len(each.given) for each in answers), sum(len(each.query.wanted) for each in answers)
    shares = {"tag_f1": (2 * right, given + wanted), "tag_precision": (right, given), "tag_recall": (right, wanted)}
    return {name: figure(part / whole) if whole else None for name, (part, whole) in shares.items()}


class ClassifyQuality:
    """Measures `classify`. A query that is one of the index's texts gets no vote from itself or its copies."""

    def __init__(self, trial: Trial) -> None:
        self._index, self._least = trial.required_index(), trial.method.min_confidence or 0.0
        self._read = reader_of(self._index.of_messages())
        self._set = chosen = choose_queries(trial, self._fits, known=all, by_tags=True)
        if not chosen.asked:
            raise InputError("every one of the texts is longer than a query can be; evaluate on shorter ones")
        stored = stored_calibration(self._index, str(chosen.label))
        self._has_tags, self._has_regression = bool(stored and stored.tag_curves), bool(stored and stored.tags)
        self._question = Question(str(chosen.label), trial.method.min_confidence if self._has_tags else None)
        if chosen.lacking and (unknown := sum(not query.relevant for query in chosen.queries)):
            chosen.warnings.insert(
                0,
                f"{unknown:,} queries have a label that the index lacks, such as {''.join(chosen.lacking[:1])[:60]!r}; "
                "they count as ones to refuse",
            )

    def outcome(self, measure: str, constants: Saturation, progress: Progress) -> Outcome:
        answers = self._answers(progress)
        known = np.array([answer.query.relevant > 0 for answer in answers])
        confidence = np.array([answer.found.confidence for answer in answers])
        right = np.array([answer.is_right for answer in answers])
        labelled = np.array([answer.found.label is not None for answer in answers])
        points = refusing.curve(confidence[labelled], right[labelled], len(answers))
        wrong = [answer for answer in answers if answer.is_given(self._least) and not answer.is_right]
        confusions = Counter(("; ".join(sorted(each.query.wanted)), each.found.label) for each in wrong)
        if not answers[0].found.calibrated:
            self._set.warnings.append("too few texts could be held out to calibrate the confidences")
        figures = {
            "auc": figure(auc(confidence, known.astype(float))) if 0 < known.sum() < len(known) else None,
            "classification": {
                "to_refuse": int((~known).sum()),
                "known_right": figure(right[known].mean()) if known.any() else None,
                **(_tag_figures(answers) if self._has_tags else {}),
                "curve": refusing.thinned(points, _CURVE_STEPS),
                "thresholds": {f"{target:g}": refusing.reaching(points, target) for target in TARGETS},
                "confusions": [
                    {"label": label, "answer": answer, "queries": times}
                    for (label, answer), times in confusions.most_common(_MOST_CONFUSIONS)
                ],
            },
        }
        surest = sorted(wrong, key=lambda each: -each.found.confidence)[:MOST_MISSES]
        return self._set.outcome(
            kind="classification",
            measure="classify",
            parameters={"min_confidence": self._least},
            results={answer.position: {"accuracy": float(answer.succeeds(self._least))} for answer in answers},
            figures=figures,
            coverage=self._coverage(answers),
            worst=[
                self._miss(each.found, measure, constants).labelled(each.query.wanted, each.found.label)
                for each in surest
            ],
        )

    def _fits(self, query: Query) -> bool:
        """Whether the text is within the limits on a query. A longer one is counted as skipped."""
        if len(query.text) <= (most := limits.QUERY_DISTINCT_WORDS):
            return True
        text = self._read(query.text).text
        analyser = self._index.space.analyser(self._index.tx)
        return len(text) <= limits.QUERY_CHARACTERS and len(analyser.words([text])[0]) <= most

    def _answers(self, progress: Progress) -> list[_Answer]:
        asked, answers = self._set.asked, list[_Answer]()
        in_folds = self._has_regression and self._set.items is None

        def report(part: float) -> None:
            progress((len(answers) + part * min(engine.QUERIES, len(asked) - len(answers))) / len(asked))

        for batch in slices(len(asked), -(-len(asked) // tags.FOLDS) if in_folds else engine.QUERIES):
            queries = [self._set.queries[at] for at in asked[batch]]
            own = [query.text_id for query in queries if query.text_id is not None]
            regression = tags.without(self._index.of_messages(), self._question.label, own) if in_folds else None
            classifier = Classifier(self._index, self._question, regression=regression)
            found = classifier.classify([query.text for query in queries], report, held_out=own)
            answers += map(_Answer, asked[batch], queries, found)
        return answers

    def _coverage(self, answers: list[_Answer]) -> float:
        """Return the mean share of known words, in an even sample of the queries."""
        texts = [answer.found.message or answer.query.text for answer in answers[:: 1 + len(answers) // engine.QUERIES]]
        shares = [each.known for queries in analysed(self._index, texts) for each in queries.coverage()]
        return float(np.mean(shares))

    def _miss(self, found: Classification, measure: str, constants: Saturation) -> Miss:
        index, wrong = self._index, found.evidence[0]
        pair = found.message or found.query, wrong.message or wrong.text
        scorer = PairScorer(index.tx, index.space, [pair], index=index.of_messages())
        return Miss.abridged(*pair, None, wrong.score, scorer.explain(0, measure, constants))
