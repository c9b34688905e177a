"""Whether a fit helped: the texts that it held out are searched for among the labelled ones, before and after."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from nearsay.algorithms.bags import Integers, Lexicon, Numbers, centroids, directions
from nearsay.algorithms.measures import K1, B, Saturation, idf
from nearsay.algorithms.postings import LENGTH_BITS
from nearsay.algorithms.retrieval import BLEND, CANDIDATES, main_centroid
from nearsay.algorithms.scored import Scored
from nearsay.algorithms.scoring import Asked
from nearsay.corpora.revisions import Corpus
from nearsay.evaluation import outcomes
from nearsay.evaluation.diff import diff_runs
from nearsay.evaluation.lookup import find_run
from nearsay.evaluation.queries import Query, QuerySet
from nearsay.evaluation.results import Miss
from nearsay.evaluation.search_quality import rank_figures, worst_ranked
from nearsay.fitting import texts
from nearsay.jobs.step import Step
from nearsay.search import engine
from nearsay.search.candidates import Block, by_scan
from nearsay.search.pairs import PairScorer
from nearsay.search.searched import LooseBags
from nearsay.spaces.space import Space, load_space
from nearsay.store.transaction import Transaction

_K = 10


@dataclass(frozen=True)
class TestTexts:
    """The labelled texts to search among. The first `queries` of them were held out, and each is searched for."""

    corpus: Corpus
    label: str
    seqs: Integers
    labels: list[str]
    queries: int
    openings: texts.Openings


@dataclass(frozen=True)
class Figures:
    space: str
    run: int
    top_hit: float
    ndcg: float


@dataclass(frozen=True)
class HeldOut:
    """How well the held-out texts are found before and after the fit. `p_value` tests the difference in nDCG."""

    texts: int
    before: Figures
    after: Figures
    p_value: float

    def warnings(self) -> list[str]:
        if self.after.ndcg > self.before.ndcg:
            return []
        return [
            f"the fit did not help: on the held-out texts, nDCG is {self.after.ndcg:.4f}, and {self.before.ndcg:.4f} "
            f"in {self.before.space}; check the labels, or use that space"
        ]


@dataclass(frozen=True)
class Verdict:
    runs: list[int]
    held_out: HeldOut


def compare(step: Step, test: TestTexts, base: int, fitted: int) -> Verdict:
    tx, sides = step.tx, []
    for done, version in enumerate((base, fitted)):
        step.progress(done / 2)
        space = load_space(step.db, tx, version)
        made_from = outcomes.origin(tx, space, None, None)
        run = find_run(tx, outcomes.record_now(step, made_from, _outcome(tx, space, test)))
        sides.append(Figures(space.reference, run.run, run.top_hit or 0, run.ndcg or 0))
    before, after = sides
    p_value = diff_runs(tx, before.run, after.run, moved=0).p_value
    return Verdict([before.run, after.run], HeldOut(test.queries, before, after, p_value))


def _outcome(tx: Transaction, space: Space, test: TestTexts) -> outcomes.Outcome:
    labels, counts, corpus, asked = test.labels, Counter(test.labels), test.corpus.id, test.seqs[: test.queries]
    own = zip(texts.ids(tx, corpus, asked), test.openings.read(tx, asked), labels, strict=False)
    queries = [Query(text, frozenset([label]), max(counts[label] - 1, 1), id) for id, text, label in own]
    answers = list(_hits(tx, space, test))
    rights = [[labels[hit] == labels[at] for hit in hits] for at, (hits, _) in enumerate(answers)]
    results = {at: rank_figures(right, queries[at].relevant, _K) for at, right in enumerate(rights)}
    worst = []
    for at in worst_ranked(results):
        if not all(rights[at]):
            wrong, score = (column[rights[at].index(False)] for column in answers[at])
            a, b = test.openings.read(tx, test.seqs[[at, wrong]])
            matches = PairScorer(tx, space, [(a, b)]).explain(0, "blend", Saturation())
            worst.append(Miss.abridged(a, b, None, round(float(score), 6), matches))
    parameters = {"k1": K1, "b": B, "stats": "texts", "k": _K, "held_out_of": test.corpus.name}
    chosen = QuerySet(queries, [*results], test.label)
    return chosen.outcome("search", "blend", parameters, results, {"recall": None}, coverage=1.0, worst=worst)


def _hits(tx: Transaction, space: Space, test: TestTexts) -> Iterator[tuple[Integers, Numbers]]:
    """Yield each query's best texts by `blend` and their scores, as a search in an index would find them."""
    words, bags = texts.words_of(tx, space, test.openings, test.seqs)
    df, pairs = bags.document_frequencies(len(words)), space.word_pairs(tx, words, bags)
    lexicon = Lexicon(*directions(texts.vectors_of(tx, space, words)), idf(len(bags), df))
    sums, column = pairs.sums() if pairs else None, main_centroid(space.weights)
    vectors = centroids(bags, lexicon, by_idf=column == "idf_centroid", pairs=sums)[0]
    searched, worded = LooseBags(bags, lexicon, space.weights, vectors), np.flatnonzero(bags.lengths[: test.queries])

    def work(run: slice) -> Scored:
        rows = worded[run]
        asked = Asked.of(bags.take(rows), lexicon, [column], None if sums is None else sums[rows])
        block, source = Block(asked, asked.rows, df[asked.rows]), partial(by_scan, searched)
        found = engine.best_bags(searched, source, block, BLEND, _K + 1, CANDIDATES)
        return Scored(rows[found.queries], found.bags >> LENGTH_BITS, found.scores)

    found = Scored.joined([*engine.in_blocks(len(worded), CANDIDATES, work)])
    found = found.take(np.flatnonzero(found.queries != found.bags)).best(_K, test.queries)
    for start, end in pairwise(found.offsets(test.queries).tolist()):
        yield found.bags[start:end], found.scores[start:end]
