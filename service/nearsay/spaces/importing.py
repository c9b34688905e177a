"""The job that makes a space from a file of word vectors, or from a static model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np

from nearsay.algorithms.bags import directions
from nearsay.analysis.analyser import Analyser
from nearsay.errors import InputError
from nearsay.jobs.kinds import JobArguments, Name
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step, packed_arrays, packed_words, unpacked_arrays, unpacked_words
from nearsay.readers.rows import Skipped
from nearsay.readers.vectors import VectorBatch
from nearsay.spaces import drafts
from nearsay.spaces.exporting import KEY_SPACE
from nearsay.store.transaction import Transaction

_WARNINGS_SHOWN = 20
# A limit. Sums and squares of larger components could overflow single precision.
_LARGEST_COMPONENT = 1e12


class Arguments(JobArguments):
    name: Name
    source: str
    normalise: bool = False
    pairs: bool = False
    weights: Literal["idf", "length"] = "idf"
    unknown: Literal["hash", "skip"] = "hash"
    stop_words: Literal["english", "none"] | list[str] = "english"
    splitting: Literal["byte-pair", "byte-level", "unigram", "wordpiece"] = "byte-pair"

    def check(self, tx: Transaction) -> None:
        drafts.check_space_name(tx, self.name)


@dataclass(frozen=True)
class SkippedWords:
    skipped: int
    warnings: list[str]


def parts(items: Iterable[VectorBatch | Skipped]) -> Iterator[bytes]:
    """Pack a file's vectors, and the reasons for skipping any, as the job's upload. This runs in the client."""
    skipped: list[str] = []
    for item in items:
        if isinstance(item, Skipped):
            skipped.append(f"{item.where}: {item.reason}".encode(errors="replace").decode().replace("\0", ""))
        else:
            words = [word.replace(KEY_SPACE, " ") for word in item.words]
            yield packed_arrays({"words": packed_words(words), "vectors": item.vectors})
    yield packed_arrays({"skipped": packed_words(skipped)})


def start(step: Step, arguments: Arguments) -> None:
    if not (size := step.upload_parts()):
        raise InputError("the vectors were uploaded over 7 days ago; import them again")
    step.then(store_vectors(arguments), long=size > 10)


@step_named("import.store_vectors")
def store_vectors(step: Step, arguments: Arguments) -> None:
    draft = drafts.create_draft(
        step.tx,
        step.job,
        arguments.name,
        method="import",
        parameters={"source": arguments.source, "normalise": arguments.normalise},
        stop_words=drafts.stop_list(arguments.stop_words),
        weights=arguments.weights,
        unknown=arguments.unknown,
        splitting=arguments.splitting,
    )
    found_by = _terms(word for batch in _batches(step, [], draft) for word in batch.words)
    warnings: list[str] = []
    rank = 0
    for batch in _batches(step, warnings):
        vectors = directions(batch.vectors)[0] if arguments.normalise else batch.vectors
        terms = [word if arguments.pairs and word.count(" ") == 1 else found_by.get(word) for word in batch.words]
        drafts.write_words(step.tx, draft, batch.words, vectors, first_rank=rank, terms=terms)
        rank += len(terms)
    step.report(drafts.publish_space(step.tx, draft))
    step.report(SkippedWords(len(warnings), warnings[:_WARNINGS_SHOWN]))


def _batches(step: Step, warnings: list[str], pieces_to: int | None = None) -> Iterator[VectorBatch]:
    """Yield the uploaded words without repeats or unusable vectors, and add a warning for each word left out.

    A model's pieces and merges are stored on the way, if `pieces_to` names a draft.
    """
    seen: set[str] = set()
    for part in map(unpacked_arrays, step.uploads()):
        if "skipped" in part:
            warnings[:0] = unpacked_words(part["skipped"])
        elif pieces_to and "pieces" in part:
            drafts.write_pieces(
                step.tx, pieces_to, unpacked_words(part["pieces"]), part["vectors"], part["scores"].tolist()
            )
        elif pieces_to and "merges" in part:
            drafts.write_merges(step.tx, pieces_to, unpacked_words(part["merges"]))
        if "words" not in part:
            continue
        words, vectors = unpacked_words(part["words"]), part["vectors"]
        kept = np.zeros(len(words), bool)
        for at, (word, largest) in enumerate(zip(words, abs(vectors).max(axis=1).tolist(), strict=True)):
            if word in seen:
                warnings.append(f"{word!r}: it is repeated, and its first vector is kept")
            elif not 1 / _LARGEST_COMPONENT < largest < _LARGEST_COMPONENT:
                warnings.append(f"{word!r}: its vector is {'too large' if largest > 1 else 'zero'}")
            else:
                kept[at] = True
                seen.add(word)
        yield VectorBatch(list(compress(words, kept)), vectors[kept])


def _terms(words: Iterable[str]) -> dict[str, str]:
    """Map each word to the token that will look it up. Keys such as `new york` get none, but are still stored.

    Text is lower-cased, so `apple` is preferred to `Apple`. Where a file has only cased forms, the first one is used,
    since files list commoner words first.
    """
    chosen: dict[str, str] = {}
    token_of = Analyser().token_of
    for word in words:
        if (term := token_of(word)) and (word == term or term not in chosen):
            chosen[term] = word
    return {word: term for term, word in chosen.items()}
