"""Word vectors: word2vec's text and binary formats, GloVe, and fastText's .vec."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from statistics import multimode

import numpy as np
from numpy.typing import NDArray

from nearsay import limits
from nearsay.errors import InputError
from nearsay.readers.files import File, only_file
from nearsay.readers.rows import NO_OPTIONS, FileOptions, Skipped, unstorable
from nearsay.readers.sources import UNDECODABLE, Line, Source, look_ahead, open_source

BATCH_WORDS = 5_000  # a memory budget

_FORMATS = ("word2vec", "word2vec-binary", "glove", "fasttext")
_HEADER = re.compile(r"\s*(\d{1,12})[ \t]+(\d{1,12})\s*", re.ASCII)
_NUMBER = re.compile(rb"[-+]?(\d+([.,]\d*)?|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE)
# A key may end in a number, like "route 66" or "web 2.0", but not in one that looks like a vector's component.
_ENDS_IN_COMPONENT = re.compile(rb"\s(-?0[.,]\d+|-?\d+[.,]\d{3,})$")
_EXPORT = "load it where you trust it, and save it with gensim's save_word2vec_format"
_REFUSED = {
    rb"\x80[\x02-\x05]|ccopy_reg\n": f"a Python pickle, which could run code if loaded; {_EXPORT}",
    rb"\x93NUMPY": "a NumPy array, which has no words; write each word and its numbers on a line",
    rb"\xba\x16\x4f\x2f": "a fastText model; import the .vec file that comes with it",
    rb"PK\x03\x04": "a zip archive; unpack it, or give it a name that ends in .zip",
}

_Entry = tuple[str, str, NDArray[np.float32]]  # where, word, vector


@dataclass(frozen=True)
class VectorBatch:
    words: list[str]
    vectors: NDArray[np.float32]


def read_vectors(
    path: str | Path, *, limit: int | None = None, options: FileOptions = NO_OPTIONS
) -> Iterator[VectorBatch | Skipped]:
    """Streams a file's vectors, or those of its first `limit` entries, with their keys as written.

    A header whose count is wrong raises InputError once the file has been read: it may have been cut short.
    """
    if limit is not None and limit < 1:
        raise InputError(f"--limit is {limit}; give a number above 0")
    if options.format and options.format.lower() not in _FORMATS:
        raise InputError(f"--format {options.format!r} is unknown for vectors; use one of {', '.join(_FORMATS)}")
    return _batches(only_file(path), limit, options)


def _batches(file: File, limit: int | None, options: FileOptions) -> Iterator[VectorBatch | Skipped]:
    with open_source(file, options) as source:
        entries = islice(_entries(source), limit)
        while batch := list(map(_checked, islice(entries, BATCH_WORDS))):
            yield from (entry for entry in batch if isinstance(entry, Skipped))
            if kept := [entry for entry in batch if not isinstance(entry, Skipped)]:
                yield VectorBatch([word for _, word, _ in kept], np.stack([vector for _, _, vector in kept]))


def _checked(entry: _Entry | Skipped) -> _Entry | Skipped:
    return Skipped(entry[0], fault) if not isinstance(entry, Skipped) and (fault := _fault(*entry[1:])) else entry


def _fault(word: str, vector: NDArray[np.float32]) -> str | None:
    if UNDECODABLE in word:
        return "the word is not valid UTF-8 (--encoding names another encoding)"
    if fault := unstorable(word):
        return f"the word holds {fault}"
    if not 0 < len(word) <= limits.ID_CHARACTERS:
        return f"the word is empty or longer than {limits.ID_CHARACTERS} characters"
    if not np.isfinite(vector).all():
        return f"the vector of {word!r} holds NaN or Infinity"
    return None


def _entries(source: Source) -> Iterator[_Entry | Skipped]:
    for signature, description in _REFUSED.items():
        if re.match(signature, source.head):
            raise InputError(f"{source.name} is {description}")
    first, _, rest = source.head.partition(b"\n")
    header = _HEADER.fullmatch(first.decode("latin-1"))
    named = (source.options.format or "").lower()
    # Vector files are UTF-8, and one cut-off word must not make the others be read in another encoding.
    if not source.options.encoding and source.encoding != "utf-16":
        source.encoding = "utf-8"
    if header and (named == "word2vec-binary" or not _is_text(rest)):
        source.bytes.readline()
        return _counted(source, _binary_entries(source, _dimensions(source, int(header[2]))), int(header[1]))
    if source.is_binary or named == "word2vec-binary":
        raise InputError(
            f"{source.name} is not in word2vec, GloVe or .vec format; "
            f"import a fastText model's .vec file, or for another model, {_EXPORT}"
        )
    filled = (line for line in source.lines(strict=False) if line[1].strip())
    sample, lines = look_ahead(filled, lambda line: len(line[1]))
    header = _HEADER.fullmatch(sample[0][1]) if sample and named != "glove" else None
    widths = multimode(_trailing_numbers(_encoded(line)) for _, line in sample[bool(header) :])
    if not any(widths):
        raise InputError(f"{source.name} holds no vectors; each line needs a word, then numbers between spaces")
    if not header:
        return _text_entries(source, lines, _dimensions(source, min(filter(None, widths))))
    if int(header[2]) not in widths:
        raise InputError(
            f"{source.at(sample[0][0])}: the header says {header[2]} dimensions, "
            f"but the vectors have {widths[0]}; correct or remove the header"
        )
    entries = _text_entries(source, islice(lines, 1, None), _dimensions(source, int(header[2])))
    return _counted(source, entries, int(header[1]))


def _dimensions(source: Source, count: int) -> int:
    if not 1 <= count <= limits.DIMENSIONS:
        raise InputError(
            f"{source.name} has vectors of {count:,} dimensions, "
            f"and the limit is 1 to {limits.DIMENSIONS:,}; import vectors of another size"
        )
    return count


def _counted(source: Source, entries: Iterator[_Entry | Skipped], promised: int) -> Iterator[_Entry | Skipped]:
    found = 0
    for entry in entries:
        found += 1
        yield entry
    if found != promised:
        raise InputError(
            f"{source.name}: the header says {promised:,} vectors, but the file has {found:,}; "
            f"copy the file again if it was cut short, or take it as it is with --limit {found}"
        )


def _is_text(body: bytes) -> bool:
    """Whether lines of numbers follow the header. Raw floats end a line in a number only by chance."""
    lines = [line for line in body[: 2**17].splitlines()[:20] if line.strip()]
    return 2 * sum(_trailing_numbers(line) > 0 for line in lines) >= len(lines)


def _encoded(line: str) -> bytes:
    # Lines are split as bytes, which split only at ASCII spaces, because GloVe has keys that are no-break spaces.
    return line.encode(errors="surrogatepass")


def _trailing_numbers(line: bytes) -> int:
    return sum(1 for _ in takewhile(_NUMBER.fullmatch, reversed(line.split()[1:])))


def _text_entries(source: Source, lines: Iterator[Line], dimensions: int) -> Iterator[_Entry | Skipped]:
    for number, line in lines:
        word, *numbers = _encoded(line).rsplit(None, dimensions)
        if "," in line:
            numbers = [component.replace(b",", b".") for component in numbers]
        try:
            with np.errstate(over="ignore"):
                vector = np.array(list(map(float, numbers)), dtype=np.float32)
        except ValueError:
            vector = np.empty(0, np.float32)
        if len(vector) == dimensions and not _ENDS_IN_COMPONENT.search(word):
            yield source.at(number), word.lstrip().decode(errors="surrogatepass"), vector
        else:
            yield Skipped(source.at(number), f"the line is not a word and {dimensions} numbers")


def _binary_entries(source: Source, dimensions: int) -> Iterator[_Entry]:
    size = 4 * dimensions
    number, buffer = 0, b""
    while chunk := source.bytes.read(2**20):
        buffer, start = buffer + chunk, 0
        while 0 <= (space := buffer.find(b" ", start)) < len(buffer) - size:
            number += 1
            # The original tool ends each vector with a line break, and gensim does not.
            word = buffer[start:space].lstrip(b"\n").decode(source.options.encoding or "utf-8", "nearsay.mark")
            start = space + 1 + size
            yield f"{source.name} entry {number}", word, np.frombuffer(buffer[space + 1 : start], "<f4")
        buffer = buffer[start:]
        if len(buffer) > limits.LINE_CHARACTERS:
            break
    if buffer.strip():
        raise InputError(
            f"{source.name} entry {number + 1}: this is not a word and {dimensions} numbers; "
            "copy the file again if it was cut short, or check the dimensions in its header"
        )
