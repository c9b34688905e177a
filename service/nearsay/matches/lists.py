"""The two lists of a match, as its steps hand them on."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from nearsay.algorithms.bags import Bags, Integers
from nearsay.algorithms.match_scores import Scorer, Weights
from nearsay.algorithms.matching import Links, TextList
from nearsay.jobs.step import Step, packed_words, unpacked_words

WORDS_PER_STEP = 50_000


@dataclass(frozen=True)
class Side:
    """`seqs` are the texts' rows in their corpus."""

    texts: TextList
    seqs: Integers


def save_side(step: Step, name: str, side: Side) -> None:
    bags = side.texts.bags
    step.save(name, words=bags.words, lengths=bags.lengths, groups=side.texts.groups, seqs=side.seqs)


def load_side(step: Step, name: str) -> Side:
    saved = step.load(name)
    return Side(TextList(Bags(saved["words"], saved["lengths"]), saved["groups"]), saved["seqs"])


def save_words(step: Step, words: list[str]) -> None:
    step.save("words", words=packed_words(words))


def load_words(step: Step) -> list[str]:
    return unpacked_words(step.load("words")["words"])


def save_weights(step: Step, weights: Weights) -> None:
    step.save(
        "weights", features=weights.features.indices, offsets=weights.features.indptr, rarity=weights.rarity,
        spelling=weights.spelling, meaning=weights.meaning,
    )  # fmt: skip


def load_scorer(step: Step) -> Scorer:
    saved = step.load("weights")
    words, ones = len(saved["spelling"]), np.ones(len(saved["features"]), np.float32)
    features = csr_array((ones, saved["features"], saved["offsets"]), shape=(words, len(saved["rarity"])))
    vectors = [step.load(f"vectors {first}")["vectors"] for first in vector_parts(words)]
    return Scorer(Weights(features, saved["rarity"], saved["spelling"], saved["meaning"]), np.concatenate(vectors))


def vector_parts(words: int) -> range:
    return range(0, max(words, 1), WORDS_PER_STEP)


def load_links(step: Step, name: str) -> Links:
    saved = step.load(name)
    return Links(saved["left"], saved["right"], saved["score"])
