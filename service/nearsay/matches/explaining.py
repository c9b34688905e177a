"""Splitting a pair's score among its words, and its log odds among its fields."""

from collections.abc import Sequence

import numpy as np

from nearsay.algorithms.bags import Numbers
from nearsay.algorithms.linkage.comparing import Compared
from nearsay.matches.results import FieldShare
from nearsay.search.results import WordMatch

# Words that score less than this are not said to match.
_LEAST_SIMILARITY = 0.15


def field_shares(fields: Sequence[str], shares: Numbers) -> list[FieldShare]:
    """Name the columns of `Model.shares`."""
    names = ["text", *fields, *["(whole record)"] * bool(fields), "(rivals)", "(base rate)"]
    return [FieldShare(name, round(share, 6) + 0.0) for name, share in zip(names, shares.tolist(), strict=True)]


def word_shares(lists: Compared, a: int, b: int) -> list[WordMatch]:
    """Explain the score of two records' texts by the distinct words of the first."""
    scorer, words, (ours, theirs) = lists.scorer, lists.tokens, (lists.texts.take(np.array([row])) for row in (a, b))
    if not len(ours.words) or not len(theirs.words):
        return []
    distinct = np.array(list(dict.fromkeys(ours.words.tolist())))
    shares = scorer.shares(distinct, scorer.spellings(ours), scorer.spellings(theirs), scorer.meanings(theirs)[0])
    matches, similarities = scorer.counterparts(distinct, np.unique(theirs.words))
    return [
        WordMatch("a", words[word], words[match], round(similarity, 4), round(share, 6))
        if similarity >= _LEAST_SIMILARITY
        else WordMatch("a", words[word], None, 0.0, round(share, 6))
        for word, match, similarity, share in zip(
            distinct, matches, similarities.tolist(), shares.tolist(), strict=True
        )
    ]
