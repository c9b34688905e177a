"""The steps that make the built-in space `multilingual` from a transformer's files, without PyTorch.

The first job that names the space starts them: see `_submit` in `routines/10_jobs.sql`.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from scipy.sparse import csr_array

from nearsay import hub
from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Integers, Vectors
from nearsay.algorithms.bert import Bert
from nearsay.algorithms.piece_vectors import HALF_WEIGHT_PROBABILITY, piece_vectors, regression
from nearsay.algorithms.subwords import SCORE_UNIT, WORD_START
from nearsay.analysis.analyser import Analyser
from nearsay.analysis.function_words import in_any_language
from nearsay.analysis.tokens import is_code
from nearsay.analysis.unspaced import is_unspaced
from nearsay.errors import InputError
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step, packed_arrays, packed_words, unpacked_arrays, unpacked_words
from nearsay.spaces import drafts
from nearsay.spaces.drafts import MULTILINGUAL
from nearsay.spaces.models.pieces import Vocabulary
from nearsay.spaces.models.static import TOKENIZER, WEIGHTS
from nearsay.spaces.teachers import MULTILINGUAL_MODEL as MODEL
from nearsay.store.statements import Statements

SQL = Statements(__file__)

_CONFIG = "config.json"
_FILES = (_CONFIG, TOKENIZER, WEIGHTS)
_TABLE = "embeddings.word_embeddings.weight"
_REMEDY = f"put its {', '.join(_FILES)} in a folder on the workers, and run `nearsay space import multilingual FOLDER`"
# A time budget. The model is run on this many of the commonest pieces, and on all those of scripts without spaces.
# That work is divided among _PARTS steps.
_READ_PIECES = 50_000
_PARTS = 4
# The *frame* is the two special tokens around a text. To save time, most pieces are run inside one fixed frame, which
# is averaged over _FRAME_PIECES pieces. Another sample of _WHOLE_PIECES is run in full, and a ridge regression with
# _WHOLE_PENALTY learns from it to correct the fast outputs. No tuning of these three is recorded.
_FRAME_PIECES = 200
_WHOLE_PIECES = 2_000
_WHOLE_PENALTY = 30
_ROWS_AT_ONCE = 5_000  # a memory budget


def is_its_model(source: str | Path) -> bool:
    """Whether a folder or hub name is that of a transformer, as this space's model is, and not of a static model."""
    with suppress(OSError, ValueError):
        return "num_hidden_layers" in json.loads(Path(source, _CONFIG).read_bytes())
    return source == MODEL


def naming(source: str | Path) -> list[bytes]:
    """Return the upload that names a folder. Jobs from SQL or HTTP have none, so they cannot make a worker read one."""
    return [packed_arrays({"folder": packed_words([str(Path(source).absolute())])})] if Path(source).is_dir() else []


def start(step: Step) -> None:
    if made := step.tx.first(drafts.PublishedSpace, SQL.made, name=MULTILINGUAL):
        step.report(made)
        return
    upload = unpacked_arrays(next(step.uploads())) if step.upload_parts() else {}
    source = unpacked_words(upload["folder"])[0] if "folder" in upload else MODEL
    step.then(download(source), long=True)


@step_named("multilingual.download")
def download(step: Step, source: str) -> None:
    """Get the model's files, and fold the case and accents of its pieces as the analysis does for words."""
    folder = _folder(source, None, step.progress)
    vocabulary = Vocabulary(folder / TOKENIZER)
    frame = vocabulary.tokenizer.encode("").ids
    if vocabulary.splitting != "unigram" or len(frame) != 2:
        raise _wrong_files(source, "its tokenizer is of another kind")
    pieces = vocabulary.pieces()
    rows = np.array([row for each in pieces.values() for row in each])
    odds, offsets = np.exp(vocabulary.scores)[rows], np.cumsum([0, *map(len, pieces.values())])
    probabilities = np.add.reduceat(odds, offsets[:-1])
    is_read = np.array([*map(is_unspaced, pieces)])
    is_read[np.argsort(-probabilities, kind="stable")[:_READ_PIECES]] = True
    # Of the spellings that fold to one piece, the model reads the commonest.
    commonest = np.array([max(each, key=vocabulary.scores.__getitem__) for each in pieces.values()])
    shares = odds / np.repeat(probabilities, np.diff(offsets))
    step.save("pieces", names=packed_words([*pieces]), rows=rows, shares=shares, offsets=offsets, p=probabilities)
    step.save("reading", places=np.flatnonzero(is_read), rows=commonest[is_read], frame=np.array(frame))
    revision = folder.name if source == MODEL else None
    step.then(*(read_pieces(source, revision, part) for part in range(_PARTS)), long=True)
    step.then(store_vectors(source, revision), long=True)


@step_named("multilingual.read_pieces")
def read_pieces(step: Step, source: str, revision: str | None, part: int) -> None:
    reading = step.load("reading")
    with _explained(source):
        model, table = _loaded(_folder(source, revision), reading["frame"])
        frame = model.usual_frame(_rows(table, _sample(reading["rows"], _FRAME_PIECES)))
    rows = np.array_split(reading["rows"], _PARTS)[part]
    outputs = np.empty((len(rows), table.shape[1]), np.float16)
    for run in slices(len(rows), _ROWS_AT_ONCE // 2):
        step.progress(run.start / len(rows))
        outputs[run] = model.encode_within(_rows(table, rows[run]), frame)
    whole = np.array_split(_sample(reading["rows"], _WHOLE_PIECES), _PARTS)[part]
    step.save(f"outputs {part}", within=outputs, whole=model.encode(_rows(table, whole)))


@step_named("multilingual.store_vectors")
def store_vectors(step: Step, source: str, revision: str | None) -> None:
    """Store the space in one transaction, so that a failure leaves nothing of it."""
    pieces = step.load("pieces")
    names, probabilities = unpacked_words(pieces["names"]), pieces["p"]
    # Pieces with digits count as rare, since the codes that are made of them must weigh as much as rare words.
    has_digit = np.array([re.search("[0-9]", name) is not None for name in names])
    vectors = _vectors(step, source, revision, np.where(has_digit, 0, probabilities))
    # The mark of a word's start adds nothing by itself, so a word with no other known piece is hashed as unknown.
    vectors[[name == WORD_START for name in names]] = 0
    words = _whole_words(names, np.argsort(-probabilities, kind="stable"))
    common = {word for word, place in words.items() if probabilities[place] >= HALF_WEIGHT_PROBABILITY}
    draft = drafts.create_draft(
        step.tx,
        step.job,
        MULTILINGUAL,
        method=MULTILINGUAL,
        parameters={"source": source if revision else Path(source).name, "revision": revision},
        stop_words=(),
        weights="length",
        splitting="unigram",
        function_words=in_any_language(common),
    )
    scores = np.round(np.log(probabilities) / SCORE_UNIT).astype(np.int32)
    spelled, places, total = [*words], np.array([*words.values()]), len(names) + len(words)
    for run in slices(len(names), _ROWS_AT_ONCE):
        step.progress(run.start / total)
        drafts.write_pieces(step.tx, draft, names[run], vectors[run], scores[run].tolist())
    for run in slices(len(words), _ROWS_AT_ONCE):
        step.progress((len(names) + run.start) / total)
        drafts.write_words(step.tx, draft, spelled[run], vectors[places[run]], first_rank=run.start)
    step.report(drafts.publish_space(step.tx, draft))


def _vectors(step: Step, source: str, revision: str | None, probabilities: np.ndarray) -> Vectors:
    pieces, reading = step.load("pieces"), step.load("reading")
    parts = [step.load(f"outputs {part}") for part in range(_PARTS)]
    outputs, whole = (np.concatenate([part[name] for part in parts]) for name in ("within", "whole"))
    sampled = _sample(np.arange(len(outputs)), _WHOLE_PIECES)
    corrected = regression(outputs[sampled].astype(np.float32), whole, _WHOLE_PENALTY)
    for run in slices(len(outputs), _ROWS_AT_ONCE):
        outputs[run] = corrected(outputs[run].astype(np.float32))
    table = _loaded(_folder(source, revision), reading["frame"])[1]
    # A piece's embedding is the mean of those of its spellings, weighted by their probabilities.
    means = csr_array((pieces["shares"].astype(np.float32), np.arange(len(pieces["rows"])), pieces["offsets"]))
    embeddings = np.empty((means.shape[0], table.shape[1]), np.float16)
    for run in slices(len(embeddings), _ROWS_AT_ONCE):
        some = means[run]
        embeddings[run] = some[:, some.indices] @ _rows(table, pieces["rows"][some.indices])
    del table
    return piece_vectors(embeddings, reading["places"], outputs, probabilities)


def _whole_words(pieces: list[str], order: Integers) -> dict[str, int]:
    """Map each word that is one piece to that piece's place. Codes are left out, to get vectors from spelling."""
    token_of, found = Analyser().token_of, {}
    for place in order.tolist():
        word = pieces[place].removeprefix(WORD_START)
        if (word != pieces[place] or is_unspaced(word)) and not is_code(word) and token_of(word) == word:
            found[word] = place
    return found


def _sample(values: Integers, size: int) -> Integers:
    return values[np.random.default_rng(0).permutation(len(values))[:size]]


def _rows(table: np.ndarray, rows: Integers) -> Vectors:
    return np.asarray(table[rows], np.float32)


def _folder(source: str, revision: str | None, progress: Callable[[float], None] | None = None) -> Path:
    if source != MODEL:
        if missing := [name for name in _FILES if not Path(source, name).is_file()]:
            raise _wrong_files(source, f"the workers find no {missing[0]} there")
        return Path(source)
    if (folder := hub.cached(MODEL, revision, WEIGHTS)) and all((folder / name).exists() for name in _FILES):
        return folder
    try:
        with hub.explained(MODEL, "the model", ""):
            # The list of files has a short time limit, so a machine with no network is told so at once.
            hub.listing(MODEL, revision)
            folder = hub.fetch(MODEL, revision, _FILES, progress)
    except InputError as error:
        raise InputError(f"{str(error).partition('; ')[0]}; {_REMEDY}") from None
    assert folder
    return folder


def _loaded(folder: Path, frame: Integers) -> tuple[Bert, np.ndarray]:
    """Return the model, and its table of embeddings in half precision, since that is most of its size."""
    config = json.loads((folder / _CONFIG).read_bytes())
    if config["model_type"] != "bert":
        raise ValueError("it is not a BERT")
    with safe_open(folder / WEIGHTS, "numpy") as file:
        names, stored = file.keys(), file.get_slice(_TABLE)
        weights = {name: file.get_tensor(name).astype(np.float32) for name in names if name != _TABLE}
        table = np.empty(stored.get_shape(), np.float16)
        for start in range(0, len(table), _ROWS_AT_ONCE):
            table[start : start + _ROWS_AT_ONCE] = stored[start : min(start + _ROWS_AT_ONCE, len(table))]
    return Bert(weights, config["num_hidden_layers"], config["num_attention_heads"], _rows(table, frame)), table


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (SafetensorError, LookupError, ValueError) as error:
        raise _wrong_files(source, f"{type(error).__name__}: {str(error)[:100]}") from None


def _wrong_files(source: str, sign: str) -> InputError:
    return InputError(f"{source} does not hold the model {MODEL} ({sign}); {_REMEDY}")
