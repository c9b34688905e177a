"""Fitting when each label has only a few examples.

Learning those labels would only memorise the examples. So the fit learns from the teacher alone, which also reads
*variants*: made-up texts that algorithms/variants.py derives from the examples.
"""

import numpy as np

from nearsay.algorithms import variants
from nearsay.algorithms.bags import Integers
from nearsay.algorithms.sampling import NO_LABEL
from nearsay.algorithms.second_look import spaced_name
from nearsay.analysis.languages import ENGLISH
from nearsay.fitting import texts
from nearsay.spaces.space import Space
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

# Labels are not learned if they have no more than this many examples on average. With five examples a label, learning
# them lost three points on Banking77's dev split.
FEW_EXAMPLES = 8
# A time budget. Variants are added until the teacher has this many texts to read.
LESSONS = 10_000
_MOST_NEW_WORDS = 20_000  # a memory budget


def has_few_examples(census: texts.Census) -> bool:
    labelled = len(np.unique(census.digests[census.labels != NO_LABEL]))
    return len(census.names) > 1 and 2 * len(census.names) <= labelled <= FEW_EXAMPLES * len(census.names)


def variants_of(
    tx: Transaction, base: Space, openings: texts.Openings, seqs: Integers, names: list[str], seed: int
) -> list[str]:
    """Vary the texts and the `names` of their labels.

    New words are those of the base space that are in the English dictionary, since the rest are mostly fragments.
    """
    words, bags = texts.words_of(tx, base, openings, seqs, [*map(spaced_name, names)])
    if not len(bags := bags.take(np.flatnonzero(bags.lengths))):
        return []
    others = tx.column(str, SQL.new_words, base=base.id, language=ENGLISH, most=_MOST_NEW_WORDS) or words
    vectors, rng = (texts.vectors_of(tx, base, words), texts.vectors_of(tx, base, others)), np.random.default_rng(seed)
    made = variants.varied(bags, *vectors, LESSONS - len(seqs), rng)
    return [" ".join(text) for text in np.split(np.array([*words, *others], object)[made.words], made.offsets[1:-1])]
