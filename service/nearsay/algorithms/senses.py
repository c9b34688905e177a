"""Word senses: their vectors, finding the phrases that have them, and choosing one for each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.bags import Numbers, Vectors, directions

LONGEST_PHRASE = 4  # a limit, in words
# The weight of a synset's gloss beside its words. No tuning of it is recorded.
GLOSS_WEIGHT = 0.5
# The weight of how common a sense is, beside its fit to the context. It was the best of 0.02, 0.1, 0.3 and 10 on
# SemEval-2012's train split and SICK's trial split.
PRIOR_WEIGHT = 0.1


@dataclass(frozen=True)
class Candidates:
    """A phrase's senses, and how often it was seen with each."""

    senses: Sequence[str]
    counts: Sequence[int]


@dataclass(frozen=True)
class Fragment:
    """The characters from `start` up to `end`, which a disambiguator takes to mean `sense`."""

    start: int
    end: int
    sense: str
    score: float


def sense_vectors(members: Vectors, glosses: Vectors) -> Vectors:
    """Unit vectors, from the summed vectors of each synset's words and of its gloss."""
    return directions(directions(members)[0] + GLOSS_WEIGHT * directions(glosses)[0])[0]


def phrases(tokens: Sequence[str], inventory: Mapping[str, Candidates]) -> Iterator[tuple[int, int, Candidates | None]]:
    """Cut a text into runs from the left, each the longest that the inventory lists, or else one token."""
    start = 0
    while start < len(tokens):
        for end in range(min(start + LONGEST_PHRASE, len(tokens)), start, -1):
            if candidates := inventory.get(" ".join(tokens[start:end])):
                break
        yield start, end, candidates
        start = end


def best_sense(senses: Vectors, counts: Sequence[int], context: Numbers) -> int:
    """Return the sense nearest the context, with a head start for the commoner ones. A tie goes to the first."""
    length = float(np.linalg.norm(context))
    cosines = senses @ context / length if length > 1e-6 else 0
    return int(np.argmax(cosines + PRIOR_WEIGHT * np.log1p(counts)))


def without_overlaps(fragments: Iterable[Fragment]) -> list[Fragment]:
    """Drop overlaps and sort by position. The longer fragment wins, then the higher score, then the earlier."""
    kept: list[Fragment] = []
    covered: set[int] = set()
    for fragment in sorted(fragments, key=lambda f: (f.start - f.end, -f.score, f.start, f.sense)):
        if covered.isdisjoint(span := range(fragment.start, fragment.end)):
            covered.update(span)
            kept.append(fragment)
    return sorted(kept, key=lambda fragment: fragment.start)
