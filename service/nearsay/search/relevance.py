"""Searching by `relevance`: the postings put bags forward, and the engine's scorer counts their words.

`routines/53_relevance.sql` does the same for a query in SQL.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms import retrieval
from nearsay.algorithms.arrays import equal_runs
from nearsay.algorithms.bags import Integers, Lists, Numbers
from nearsay.algorithms.kernels import Spans
from nearsay.algorithms.measures import SOFT_POWER, Saturation, df_of, sat, word_shares
from nearsay.algorithms.postings import bag_lengths
from nearsay.algorithms.retrieval import Relevant
from nearsay.algorithms.scored import Scored
from nearsay.indexes.index import Index, Words
from nearsay.search import engine
from nearsay.search.candidates import Block, Need, Source
from nearsay.search.neighbours import soft_matches
from nearsay.search.searched import IndexBags


@dataclass(frozen=True)
class Matches:
    """A row for each word of the index that a query's word matches, in order of the queries.

    A term is a distinct word of one query. `gains` is what one occurrence adds to the term's frequency, and `shares`
    has each term's share of its query's weight.
    """

    queries: Integers
    terms: Integers
    ids: Integers
    df: Integers
    gains: Numbers
    shares: Numbers

    @staticmethod
    def of(index: Index, block: Block, is_stop: NDArray[np.bool_]) -> "Matches":
        asked, words = block.asked, block.asked.words
        near, cosines, idf = soft_matches(index, Words(block.ids, block.df, asked.lexicon), np.arange(len(is_stop)))
        shares = word_shares(words, asked.repeats * idf[words.values], is_stop[words.values])
        rows = Lists(np.arange(len(cosines)), near.lengths).take(words.values)
        is_counted = shares[rows.owners] > 0
        terms, at = rows.owners[is_counted], rows.values[is_counted]
        ids = near.values[at]
        df = df_of(index.row.built_passages, index.lexicon(ids).idf[ids])
        return Matches(words.owners[terms], terms, ids, df, cosines[at] ** SOFT_POWER, shares)


def best_by_relevance(
    searched: IndexBags, block: Block, is_stop: NDArray[np.bool_], plan: Relevant, k: int, wanted: int,
    constants: Saturation, minimum: float, *, exact: bool,
) -> Scored:  # fmt: skip
    """Return each query's k best bags, with ties. `is_stop` marks the stop words in the block's lexicon."""
    matches, source = Matches.of(searched.index, block, is_stop), engine.planned(searched, exact=exact)
    if not engine.scores_everything(searched, exact=exact):
        source = partial(_candidates, searched, matches, constants, source)
    words_part = partial(_words_part, searched.index, matches, constants)
    return engine.best_bags(searched, source, block, plan, k, wanted, minimum, words_part)


def _candidates(
    searched: IndexBags, matches: Matches, constants: Saturation, nearest: Source, block: Block, need: Need
) -> Iterator[Scored]:
    """Yield the bags that score best by the postings, and the nearest where those are too few.

    Only an index with passages has a posting for each occurrence of a word. In any other, the postings cannot show that
    a text repeats a word. Such a text has its centroid near the word, so there the nearest bags are always added.
    """
    row, wanted = searched.index.row, need.wanted
    # The posting lists that can add most to a score for their length are read first, until the budget is spent.
    promise = matches.shares[matches.terms] * matches.gains / (matches.df + 1)
    order = np.lexsort((matches.ids, -promise, matches.queries))
    before = np.cumsum(matches.df[order]) - matches.df[order]
    before -= before[np.searchsorted(matches.queries, matches.queries)]
    words = np.bincount(block.asked.words.owners[np.unique(matches.terms)], minlength=len(block))
    budgets = wanted * np.minimum(retrieval.RELEVANT_POSTINGS_A_WORD * words, retrieval.RELEVANT_POSTINGS)
    read, parts = order[before < budgets[matches.queries]], []
    tiers = searched.postings(matches.ids[read])
    for run in equal_runs(matches.queries[read]):
        lists, own = [tier.take(run) for tier in tiers], read[run]
        bags, owners = np.unique(np.concatenate([view for each in lists for view in each.views()]), return_inverse=True)
        rows = np.concatenate([np.repeat(own, each.lengths) for each in lists])
        scores = _summed(matches, rows, owners, bag_lengths(bags), row.avgtl, constants)
        best = _first_passing(searched, bags[np.argsort(-scores, kind="stable")], wanted)
        parts.append(Scored(np.full(len(best), matches.queries[own[0]]), best, np.zeros(len(best))))
    yield (found := Scored.joined(parts))
    if (needs_more := (found.counts(len(block)) < wanted) | (not row.has_passages)).any():
        for near in nearest(block, Need(retrieval.BY_CENTROID, wanted, need.floors)):
            yield near.take(np.flatnonzero(needs_more[near.queries])).without(found)


def _first_passing(searched: IndexBags, bags: Integers, wanted: int) -> Integers:
    tested = wanted
    while len(passing := bags[:tested][searched.has(bags[:tested])]) < wanted and tested < len(bags):
        tested *= retrieval.WIDENING
    return passing[:wanted]


def _summed(
    matches: Matches, rows: Integers, owners: Integers, lengths: Integers, avgtl: float, constants: Saturation
) -> Numbers:
    """Return the words' part of the score of texts of these `lengths`.

    Each i stands for one occurrence, in text `owners[i]`, of the word in row `rows[i]` of `matches`.
    """
    keys, groups = np.unique(owners * len(matches.shares) + matches.terms[rows], return_inverse=True)
    texts, terms = np.divmod(keys, len(matches.shares))
    saturated = sat(np.bincount(groups, matches.gains[rows]).astype(float), lengths[texts], avgtl, constants)
    return np.bincount(texts, matches.shares[terms] * saturated, len(lengths)) / (constants.k1 + 1)


def _words_part(index: Index, matches: Matches, constants: Saturation, queries: Integers, texts: Spans) -> Numbers:
    """Return the words' part of the score of query `queries[i]` against text i."""
    scores, is_match = np.zeros(len(queries)), np.zeros(index.row.next_word, bool)
    for run in equal_runs(queries):
        own = np.arange(*np.searchsorted(matches.queries, queries[run.start] + np.arange(2)))
        own, held = own[np.argsort(matches.ids[own], kind="stable")], texts.take(run)
        ids, counts = np.unique(matches.ids[own], return_counts=True)
        is_match[ids] = True
        places = np.flatnonzero(is_match[words := np.concatenate(held.views())])
        is_match[ids] = False
        # One word of a text can match several words of the query.
        rows = Lists(own, counts).take(np.searchsorted(ids, words[places]))
        owners = np.searchsorted(np.cumsum(held.lengths), places, "right")[rows.owners]
        scores[run] = _summed(matches, rows.values, owners, held.lengths, index.row.avgtl, constants)
    return scores
