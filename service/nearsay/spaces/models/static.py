"""Reading a Model2Vec or static sentence-transformers model, whose text vector is the mean of its pieces' vectors."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from nearsay import hub, limits
from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Bags, Vectors, weighted_sums
from nearsay.algorithms.subwords import SCORE_UNIT, WORD_START
from nearsay.errors import InputError
from nearsay.jobs.step import packed_arrays, packed_words
from nearsay.spaces.models.pieces import Vocabulary

TOKENIZER, WEIGHTS = "tokenizer.json", "model.safetensors"
_PLACES = ("", "0_StaticEmbedding/")
_TABLES = ("embeddings", "embedding.weight")
_FILE_ENDINGS = frozenset({".bin", ".vec", ".txt", ".gz", ".bz2", ".xz", ".zst", ".zip"})
_ROWS_PER_PART = 10_000  # a memory budget


def is_model(source: str | Path) -> bool:
    """Whether `space import` was given a model's folder or hub name, and not a file of word vectors."""
    if os.path.isdir(source):  # noqa: PTH112 (pathlib's raises for a long name)
        return any(Path(source, place + name).exists() for place in _PLACES for name in (TOKENIZER, WEIGHTS))
    is_missing_file = Path(source).suffix in _FILE_ENDINGS
    return (
        isinstance(source, str) and bool(hub.is_name(source)) and not is_missing_file and not os.access(source, os.F_OK)
    )


class StaticModel:
    def __init__(self, source: str | Path) -> None:
        folder = Path(source) if Path(source).is_dir() else _downloaded(str(source))
        folder = next((folder / place for place in _PLACES if (folder / place / WEIGHTS).exists()), folder)
        for name in (TOKENIZER, WEIGHTS):
            if not (folder / name).is_file():
                raise _not_static(source, f"it has no {name}")
        self._table = _table_in(folder / WEIGHTS, source)
        self.vocabulary = Vocabulary(folder / TOKENIZER)
        if (size := self.vocabulary.tokenizer.get_vocab_size()) > len(self._table):
            raise _not_static(source, f"its tokenizer has {size:,} pieces, and its table only {len(self._table):,}")

    def parts(self) -> Iterator[bytes]:
        """Pack the model's words, pieces and merges as the upload of the job `space.import`."""
        vocabulary, table = self.vocabulary, self._table
        words = [*vocabulary.words().items()]
        for run in slices(len(words), _ROWS_PER_PART):
            rows = vocabulary.rows_of([spelling for _, spelling in words[run]])
            bags = Bags(np.array([row for each in rows for row in each], np.int32), np.array([*map(len, rows)]))
            vectors = weighted_sums(bags, table, np.ones(len(table), np.float32))
            kept = np.flatnonzero(vectors.any(axis=1))
            yield packed_arrays(
                {"words": packed_words([words[run.start + at][0] for at in kept]), "vectors": vectors[kept]}
            )

        pieces = {piece: rows[0] for piece, rows in vocabulary.pieces().items()}
        names, chosen = [*pieces], np.array([*pieces.values()], np.int64)
        scores = np.zeros(len(table))
        scores[: len(vocabulary.scores)] = vocabulary.scores
        for run in slices(len(names), _ROWS_PER_PART):
            yield _pieces_part(names[run], table[chosen[run]], scores[chosen[run]])
        if pieces and vocabulary.splitting != "wordpiece" and WORD_START not in pieces:
            # The model does not mark the start of a word, so the mark must add nothing.
            yield _pieces_part([WORD_START], np.zeros_like(table[:1]), np.zeros(1))
        yield packed_arrays({"merges": packed_words(vocabulary.merges())})


def _pieces_part(pieces: list[str], vectors: Vectors, log_probabilities: np.ndarray) -> bytes:
    scores = np.round(np.clip(log_probabilities, -500, 500) / SCORE_UNIT).astype(np.int32)
    return packed_arrays({"pieces": packed_words(pieces), "vectors": vectors, "scores": scores})


def _table_in(path: Path, source: str | Path) -> Vectors:
    """Return a vector for each piece. A quantised model shares rows between pieces, and scales each by a weight."""
    try:
        with safe_open(path, "numpy") as file:
            names = file.keys()
            if not (found := [name for name in _TABLES if name in names]):
                raise _not_static(source, "it has no single table of vectors")
            table = file.get_tensor(found[0]).astype(np.float32)
            if "mapping" in names:
                table = table[file.get_tensor("mapping")]
            if "weights" in names:
                table *= file.get_tensor("weights")[:, None].astype(np.float32)
    except (SafetensorError, OSError, TypeError, ValueError, IndexError) as error:
        raise InputError(f"cannot read {path} ({str(error)[:100]}); get it again, or save it as float32") from None
    if table.ndim != 2 or not np.isfinite(table).all():
        raise _not_static(source, "its table is not a matrix of finite numbers")
    if table.shape[1] > limits.DIMENSIONS:
        raise InputError(f"{source} has {table.shape[1]:,} dimensions, over the limit of {limits.DIMENSIONS:,}")
    return np.asarray(table)


def _downloaded(name: str) -> Path:
    for place in _PLACES:
        if (folder := hub.cached(name, None, place + WEIGHTS)) and (folder / TOKENIZER).exists():
            return folder
    with hub.explained(name, "the model", "; download it elsewhere, and give its folder instead", "here"):
        names = hub.listing(name, None)[1]
        places = [place for place in _PLACES if place + WEIGHTS in names and place + TOKENIZER in names]
        if not places:
            raise _not_static(name, f"it lacks {WEIGHTS} or {TOKENIZER}")
        # A transformer is known by its pooling layer, before its weights are fetched.
        if any("_Pooling/" in each for each in names):
            raise _not_static(name, "it is a transformer")
        folder = hub.fetch(name, None, [places[0] + TOKENIZER, places[0] + WEIGHTS])
    assert folder
    return folder


def _not_static(source: str | Path, sign: str) -> InputError:
    return InputError(
        f"{source} is not a Model2Vec or static sentence-transformers model, because {sign}; "
        "a transformer can teach a space instead, with `index build --fit --teacher`"
    )
