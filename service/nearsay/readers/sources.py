"""An open file, decompressed, as bytes or as numbered lines."""

import codecs
import io
import lzma
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, TypeVar

from nearsay import limits
from nearsay.errors import InputError
from nearsay.readers.files import STANDARD_INPUT, File, check_unpacked_size, shown
from nearsay.readers.rows import FileOptions, notify

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

T = TypeVar("T")
Line = tuple[int, str]

# The encoding is detected from a file's head, and the format from its shorter opening.
HEAD_BYTES = 2**20
OPENING_BYTES = 2**16
BLANK_LINES = 2**20  # a limit on blank lines in a row; a spreadsheet can be saved with this many

# This character stands in for bytes that do not decode, so that the line holding them can be named.
UNDECODABLE = "\udc80"
codecs.register_error("nearsay.mark", lambda error: (UNDECODABLE, error.end))

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1250", "cp1251", "cp1252", "cp932", "gb18030")
_COMPRESSIONS = {
    ".gz": re.compile(rb"\x1f\x8b"),
    ".bz2": re.compile(rb"BZh\d(1AY&SY|\x17rE8P)"),
    ".xz": re.compile(rb"\xfd7zXZ\0"),
    ".zst": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
}
_CONTROL = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f]")


class Source:
    """An open file. Its start (`head`, `opening`) can be inspected at any time, but the whole can be read only once.

    `name` is for messages. `path` is the file's path from the folder that the user named, if that is known.
    """

    def __init__(self, name: str, stream: IO[bytes], options: FileOptions, path: str | None = None) -> None:
        self.name, self.options, self.path = name, options, path
        self.head = stream.read(HEAD_BYTES)
        self.bytes = io.BufferedReader(_Rewound(self.head, stream, name), HEAD_BYTES)
        plain = Path(Path(name).stem if Path(name).suffix.lower() in _COMPRESSIONS else name)
        self.stem, self.suffix = plain.stem, plain.suffix.lower()

    def at(self, line: int) -> str:
        return f"{self.name} line {line}"

    @cached_property
    def encoding(self) -> str:
        from chardet import detect

        name = (
            self.options.encoding or detect(self.head, max_bytes=HEAD_BYTES, include_encodings=_ENCODINGS)["encoding"]
        )
        return "utf-8" if name in (None, "ascii") else codecs.lookup(str(name)).name.removesuffix("-sig")

    @cached_property
    def opening(self) -> str:
        """The first few pages of text, for telling formats apart."""
        text = self.head[:OPENING_BYTES].decode(self.encoding, "replace")
        return re.sub("\r\n?", "\n", text).lstrip("\ufeff").lstrip()

    @property
    def is_binary(self) -> bool:
        # A stray NUL in a text file costs one row, not the file.
        controls = len(_CONTROL.findall(self.opening))
        return controls > max(3, len(self.opening) / 20) or self.head.startswith(b"%PDF-")

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """Copy the file to a temporary one, for formats that are read from their end, which a pipe does not allow."""
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(self.bytes, copy)
            yield copy

    def text(self) -> IO[str]:
        """The file as text, with UNDECODABLE in place of bytes that do not decode."""
        if self.encoding != "utf-8" and not self.options.encoding:
            # In a file that mixes two encodings, either reading would garble some of the texts.
            as_utf8 = self.head.decode("utf-8", "nearsay.mark")
            if self.encoding != "utf-16" and 0 < 2 * as_utf8.count(UNDECODABLE) <= len(re.findall("[^\0-~]", as_utf8)):
                raise self.undecodable(len(re.split("\r\n?|\n", as_utf8.partition(UNDECODABLE)[0])), "utf-8")
            example = re.search(r"\w{0,20}[^\0-~].{0,20}|$", self.opening)
            shown_as = f", as in {example[0]!r}" if example and example[0] else ""
            notify("%s: read as %s%s; --encoding names another", self.name, self.encoding, shown_as)
        return io.TextIOWrapper(self.bytes, "utf-8-sig" if self.encoding == "utf-8" else self.encoding, "nearsay.mark")

    def lines(self, strict: bool = True) -> Iterator[Line]:
        """The lines of `text`, numbered from 1, without their line ends."""
        readline = self.text().readline
        for number, line in enumerate(iter(lambda: readline(limits.LINE_CHARACTERS + 1), ""), 1):
            line = line.removesuffix("\n")
            if len(line) > limits.LINE_CHARACTERS:
                raise too_long(self.at(number), "line")
            if strict and UNDECODABLE in line:
                raise self.undecodable(number, self.encoding)
            yield number, line

    def filled_lines(self) -> Iterator[tuple[str, str]]:
        """The place and the trimmed text of each line that is not blank."""
        return ((self.at(number), text) for number, line in self.lines() if (text := line.strip()))

    def undecodable(self, line: int, encoding: str) -> InputError:
        return InputError(
            f"{self.at(line)}: the bytes are not valid {encoding}; "
            "correct the line, or name the file's encoding, as in --encoding windows-1252"
        )


def too_long(where: str, what: str) -> InputError:
    return InputError(
        f"{where}: the {what} is longer than the limit of {limits.LINE_CHARACTERS:,} characters; "
        "split it, or check the file's --format"
    )


@contextmanager
def open_source(file: File, options: FileOptions, path: str | None = None) -> Iterator[Source]:
    name = shown(file)
    with ExitStack() as stack:
        try:
            stream = sys.stdin.buffer if file is STANDARD_INPUT else stack.enter_context(file.open("rb"))
            # Compression is detected by content, since pipes have no extension and browsers unpack without renaming.
            magic = stream.read(10)
            stream = io.BufferedReader(packed := _Rewound(magic, stream, name))
            for extension, signature in _COMPRESSIONS.items():
                if signature.match(magic):
                    from smart_open.compression import compression_wrapper

                    stream = stack.enter_context(compression_wrapper(stream, "rb", extension))
                    # Unpacking is far faster than parsing, so reading ahead exposes a decompression bomb at once.
                    ahead = limits.COMPRESSION_RATIO_FROM_BYTES + 1
                    stream = io.BufferedReader(_Rewound(b"", stream, name, packed), ahead)
            yield Source(name, stream, options, path)
        except UnicodeError as error:
            raise InputError(f"{name} cannot be decoded ({error}); check --encoding") from None
        except RuntimeError:  # how zipfile refuses a member
            if isinstance(file, Path):
                raise
            raise InputError(f"{name} is encrypted, or packed in an unusual way; unpack it first") from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError, ZstdError, zipfile.BadZipFile) as error:
            if isinstance(error, OSError) and error.strerror:
                raise InputError(f"{name} cannot be read ({error.strerror}); name a readable file") from None
            raise InputError(f"{name} is damaged or cut short ({error}); copy it again") from None


def look_ahead(items: Iterator[T], size: Callable[[T], int], count: int = 200) -> tuple[list[T], Iterator[T]]:
    """The first items, as many as fit in little memory, and an iterator that still gives every item."""
    first, total = [], 0
    for item in items:
        first.append(item)
        total += size(item)
        if len(first) == count or total > limits.LINE_CHARACTERS:
            break
    return first, chain(first, items)


class _Rewound(io.RawIOBase):
    """Gives back bytes already taken from a stream that cannot seek, then the rest, within the limits."""

    def __init__(self, taken: bytes, stream: IO[bytes], name: str, packed: "_Rewound | None" = None) -> None:
        self._taken, self._stream, self._name, self._packed = io.BytesIO(taken), stream, name, packed or self
        self.total = self._blank_lines = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._taken.read(len(buffer)) or self._stream.read(len(buffer))
        self.total += len(data)
        check_unpacked_size(self._name, self.total, self._packed.total)
        filled = len(data.rstrip(b'\0\t\n\r ",;|'))
        self._blank_lines = (0 if filled else self._blank_lines) + max(data.count(end, filled) for end in b"\r\n")
        if self._blank_lines > BLANK_LINES:
            raise InputError(f"{self._name} has more than the limit of {BLANK_LINES:,} blank lines in a row; drop them")
        buffer[: len(data)] = data
        return len(data)
