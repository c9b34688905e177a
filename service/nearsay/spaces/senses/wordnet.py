"""The WordNet disambiguator. Only building needs WordNet's files: the space keeps its own inventory."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from nearsay.algorithms import senses
from nearsay.algorithms.bags import Lists, Vectors, directions, numbered, weighted_sums
from nearsay.algorithms.measures import idf
from nearsay.analysis.analyser import Analyser
from nearsay.analysis.lemmas import lemma_table
from nearsay.analysis.stop_words import ENGLISH
from nearsay.errors import InputError
from nearsay.jobs.step import Step
from nearsay.settings import variable
from nearsay.spaces import drafts
from nearsay.spaces.senses.wordnet_files import Synset, read_synsets
from nearsay.spaces.space import Space
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

_DEBIAN_FOLDER = "/usr/share/wordnet"
_SYNSETS_AT_ONCE = 10_000  # a memory budget
_TEXTS_AT_ONCE = 5_000  # a memory budget


@dataclass(frozen=True)
class InventoryRow(senses.Candidates):
    phrase: str


def add_senses(step: Step, draft: int, base: Space) -> None:
    """Store a vector for each synset that has a word which the base knows, and the inventory of those synsets."""
    tx, synsets = step.tx, read_synsets(Path(variable("WORDNET") or _DEBIAN_FOLDER))
    members = Lists(
        np.arange(sum(len(synset.words) for synset in synsets)), np.array([len(synset.words) for synset in synsets])
    )
    found = base.analyse(tx, [*(word for synset in synsets for word in synset.words), *(s.gloss for s in synsets)])
    vectors = _known_vectors(tx, base, found.words)
    glosses = found.bags.take(len(members.values) + np.arange(len(synsets)))
    ones = np.ones(len(found.words), np.float32)
    weights = idf(len(glosses), glosses.document_frequencies(len(ones))) if base.weights == "idf" else ones
    counts = np.array([count + 1 for synset in synsets for count in synset.counts])

    rank = tx.value(int, SQL.next_rank, draft=draft)
    stored: list[Synset] = []
    for first in range(0, len(synsets), _SYNSETS_AT_ONCE):
        step.progress(first / len(synsets))
        rows = np.arange(first, min(first + _SYNSETS_AT_ONCE, len(synsets)))
        batch = members.take(rows)
        unit, lengths = directions(weighted_sums(found.bags.take(batch.values), vectors, ones))
        summed = weighted_sums(Lists(np.arange(len(unit)), batch.lengths), unit, counts[batch.values])
        made = senses.sense_vectors(summed, weighted_sums(glosses.take(rows), vectors, weights))
        # Where vector lengths are weights, a sense takes the length of its synset's first word.
        named = lengths[batch.offsets[:-1]] if base.weights == "length" else np.zeros(len(rows))
        made *= np.where(named > 0, named, base.median_length)[:, None].astype(np.float32)
        usable = np.flatnonzero(made.any(axis=1))
        kept = [synsets[row] for row in rows[usable]]
        names = [synset.name for synset in kept]
        drafts.write_words(tx, draft, names, made[usable], first_rank=rank + len(stored))
        stored += kept
    if not stored:
        raise InputError(f"space {base.reference} has none of WordNet's words; start from a space of English")
    _write_inventory(tx, draft, _inventory(stored, ENGLISH.union(base.stop_words), base.analyser(tx)))


def disambiguate(space: Space, tx: Transaction, texts: Sequence[str]) -> Iterator[list[str]]:
    """Yield each text's tokens, with words and phrases replaced by their senses. No text affects another."""
    for first in range(0, len(texts), _TEXTS_AT_ONCE):
        batch = [space.analyser(tx).tokens(text) for text in texts[first : first + _TEXTS_AT_ONCE]]
        forms, bags = numbered(batch)
        listed = tx.rows(InventoryRow, SQL.inventory, space=space.id, firsts=forms)
        inventory = {row.phrase: row for row in listed}
        runs = [list(senses.phrases(text, inventory)) for text in batch]
        names = sorted({name for _, _, found in chain(*runs) if found for name in found.senses})
        row_of, unit = {name: row for row, name in enumerate(names)}, space.vectors(tx, names).unit
        plain = space.without_senses.analyse(tx, forms)
        vectors = weighted_sums(plain.bags, _known_vectors(tx, space, plain.words), np.ones(len(plain.words)))
        for text, its_runs, numbers in zip(batch, runs, np.split(bags.words, bags.offsets[1:-1]), strict=True):
            whole, read = vectors[numbers].sum(axis=0, dtype=np.float64), []
            for start, end, found in its_runs:
                if found is None:
                    read.append(text[start])
                else:
                    context = whole - vectors[numbers[start:end]].sum(axis=0, dtype=np.float64)
                    best = senses.best_sense(unit[[row_of[name] for name in found.senses]], found.counts, context)
                    read.append(found.senses[best])
            yield read


def _known_vectors(tx: Transaction, space: Space, words: Sequence[str]) -> Vectors:
    """Return the words' vectors, with zeros for stop words and unknown words, which say nothing about a sense."""
    found = space.vectors(tx, words)
    counts = found.known & np.array([word not in ENGLISH for word in words], bool)
    return np.asarray(found.unit * (found.length * counts).astype(np.float32)[:, None])


def _inventory(synsets: Sequence[Synset], stop_words: frozenset[str], analyser: Analyser) -> dict[str, dict[str, int]]:
    """Map each phrase, and each of its inflections, to its senses and their counts.

    A phrase of several words is listed only if it is a noun: `take on` and `in time` are too often just two words.
    """
    inflections = defaultdict(list)
    for form, lemma in lemma_table("en", analyser.version).items():
        inflections[lemma].append(form)
    inventory: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for synset in synsets:
        longest = senses.LONGEST_PHRASE if synset.part_of_speech == "n" else 1
        for word, count in zip(synset.words, synset.counts, strict=True):
            parts = analyser.tokens(word)
            if 0 < len(parts) <= longest and parts[0] not in stop_words and parts[-1] not in stop_words:
                for last in (parts[-1], *inflections.get(parts[-1], ())):
                    if last not in stop_words:
                        inventory[" ".join([*parts[:-1], last])].setdefault(synset.name, count)
    return inventory


def _write_inventory(tx: Transaction, draft: int, inventory: Mapping[str, Mapping[str, int]]) -> None:
    columns = {"space_id": "bigint", "first": "text", "phrase": "text", "senses": "text[]", "counts": "integer[]"}
    rows = (
        (draft, phrase.partition(" ")[0], phrase, [*found], [*found.values()]) for phrase, found in inventory.items()
    )
    tx.copy("space_sense", columns, rows)
