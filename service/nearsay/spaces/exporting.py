"""Writing a space to a file in word2vec's formats."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import smart_open
from pgvector import Vector

from nearsay.errors import InputError
from nearsay.spaces.space import Space
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.writers.output import replacing

SQL = Statements(__file__)

FORMATS = ("word2vec", "word2vec-binary")
# A blank ends a key in both formats, so one inside a key is exported as a no-break space, which import turns back.
KEY_SPACE = "\u00a0"
_IN_KEYS = str.maketrans(dict.fromkeys(" \t\n\r\v\f", KEY_SPACE))


@dataclass(frozen=True)
class WordVector:
    word: str
    vector: Vector


def export(tx: Transaction, space: Space, path: Path, format: str | None) -> None:
    """Write the file whole or not at all. Its name's ending chooses the compression and, by default, the format."""
    format = (format or FORMATS[".bin" in path.suffixes]).lower()
    if format not in FORMATS:
        raise InputError(f"--format {format!r} is unknown for export; use one of {', '.join(FORMATS)}")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file; name a file to write")
    try:
        with replacing(path) as partial, smart_open.open(str(partial), "wb") as file:
            file.writelines(_contents(tx, space, format == "word2vec-binary"))
    except OSError as error:
        raise InputError(f"cannot write {path} ({error.strerror or error}); choose another place") from None


def _contents(tx: Transaction, space: Space, as_binary: bool) -> Iterator[bytes]:
    yield f"{tx.value(int, SQL.size, space=space.id)} {space.dimensions}\n".encode()
    # Nine digits bring every single-precision number back unchanged.
    layout = b" ".join([b"%.9g"] * space.dimensions)
    for row in tx.stream(WordVector, SQL.words, space=space.id):
        vector = row.vector.to_numpy().astype("<f4")
        numbers = vector.tobytes() if as_binary else layout % tuple(vector.tolist())
        yield b"%s %s\n" % (row.word.translate(_IN_KEYS).encode(), numbers)
