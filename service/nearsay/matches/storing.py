"""Writing a match's rows, which stay hidden until the job publishes them."""

import json
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.bags import Bags, Integers, Numbers
from nearsay.algorithms.match_scores import Scorer
from nearsay.algorithms.matching import Links
from nearsay.jobs.step import Step
from nearsay.matches.lists import Side, load_words
from nearsay.results import writing
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)
_ROWS_PER_INSERT = 20_000
# Words that score less than this are not said to match.
_LEAST_SIMILARITY = 0.15


def store(
    step: Step, left: Side, right: Side, rows: Integers, links: Links, margins: Numbers, explainer: Scorer | None,
    shown: NDArray[np.bool_], with_spares: bool = False,
) -> None:  # fmt: skip
    """Store the ranked `links` of the left texts `rows`: those `shown` as matches, and perhaps the others as spares."""
    words = load_words(step) if explainer else []
    stored = np.flatnonzero(shown | with_spares)
    for start in range(0, len(stored), _ROWS_PER_INSERT):
        at, explanations = stored[start : start + _ROWS_PER_INSERT], []
        for link in at[:, None] if explainer else ():
            step.progress(link[0] / len(links))
            ours, theirs = left.texts.bags.take(links.left[link]), right.texts.bags.take(links.right[link])
            explanations.append(explainer and _explanation(explainer, words, ours, theirs))
        ends = left.seqs[links.left[at]], right.seqs[links.right[at]]
        _insert(step, *ends, links.ranks[at] + 1, ~shown[at], links.score[at], margins[at], explanations)
    # With spares every text has a row without a match, so that it stays listed whichever of its candidates are erased.
    is_matched = np.isin(rows, links.left[shown])
    alone, none = ~is_matched | with_spares, np.zeros(0)
    _insert(step, left.seqs[rows[alone]], none, np.where(is_matched, 0, 1)[alone], is_matched[alone], none, none, [])


def _insert(
    step: Step, lefts: Integers, rights: Integers | Numbers, ranks: Integers, is_spare: NDArray[np.bool_],
    scores: Numbers, margins: Numbers, explanations: Sequence[object],
) -> None:  # fmt: skip
    """An array that is shorter than `lefts` gives nulls."""
    writing.add_rows(
        step,
        "part, rank, place, id, mark, other_id, other_mark, score, margin, detail",
        SQL.rows,
        lefts=binary.array(lefts, ">i8"),
        rights=binary.array(rights, ">i8"),
        ranks=binary.array(ranks, ">i4"),
        places=binary.array(is_spare, ">i4"),
        scores=binary.array(scores, ">f8"),
        margins=binary.array(margins, ">f8"),
        explanations=json.dumps(explanations),
    )


def _explanation(scorer: Scorer, words: list[str], ours: Bags, theirs: Bags) -> list[dict[str, object]]:
    """The fields of a `WordMatch` for each distinct word of the left text."""
    distinct = np.array(list(dict.fromkeys(ours.words.tolist())))
    shares = scorer.shares(distinct, scorer.spellings(ours), scorer.spellings(theirs), scorer.meanings(theirs)[0])
    matches, similarities = scorer.counterparts(distinct, np.unique(theirs.words))
    return [
        {
            "side": "a",
            "word": words[word],
            "match": words[match] if similarity >= _LEAST_SIMILARITY else None,
            "similarity": round(similarity, 4) if similarity >= _LEAST_SIMILARITY else 0.0,
            "share": round(share, 6),
        }
        for word, match, similarity, share in zip(
            distinct, matches, similarities.tolist(), shares.tolist(), strict=True
        )
    ]
