"""JSON Lines and JSON arrays: one record a value.

Both go through the standard decoder a window at a time, so a record reads the same in either, a fault
has a line number, and no single value can fill the memory. ijson is faster, but gives no line, sets no limit,
refuses a whole file for one NaN or long integer, and turns half a surrogate pair into a question mark.
"""

import json
import re
from collections.abc import Iterator

from nearsay import limits
from nearsay.errors import InputError
from nearsay.readers.rows import Fields, too_deep
from nearsay.readers.sources import UNDECODABLE, Source, too_long

_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*(```\w*\s*)?")  # with the code fence of a chat or a README
_decode = json.JSONDecoder(strict=False).raw_decode


def read(source: Source) -> Iterator[Fields]:
    window = _Window(source)
    in_array = window.next_character() == "["
    window.position += in_array
    count = 0
    while window.next_character() not in ("", "]"):
        count += 1
        where = source.at(window.line) + (f" item {count}" if in_array else "")
        value = window.value(where)
        if isinstance(value, list):
            value = {str(number): item for number, item in enumerate(value, 1)}
        yield where, value if isinstance(value, dict) else {"text": value}
    if in_array and not window.next_character():
        raise InputError(f"{source.at(window.line)}: the JSON array never closes; export the file again")
    window.position += in_array
    if window.next_character():
        raise InputError(
            f"{source.at(window.line)}: more follows the end of a JSON array; write one array, or one object a line"
        )


class _Window:
    """A position in a file, with enough text buffered after it to hold the longest record allowed."""

    def __init__(self, source: Source) -> None:
        self.position, self.line = 0, 1
        self._source, self._file = source, source.text()
        self._text, self._ended = "", False

    def next_character(self) -> str:
        """Moves to the next value or bracket, and gives its first character, or "" at the end."""
        while True:
            gap = _BETWEEN_VALUES.match(self._text, self.position)
            self._move_to(gap.end() if gap else self.position)
            if self._ended or len(self._text) - self.position > limits.LINE_CHARACTERS:
                return self._text[self.position : self.position + 1]
            more = self._file.read(limits.LINE_CHARACTERS)
            self._text, self.position, self._ended = self._text[self.position :] + more, 0, not more
            if UNDECODABLE in more:
                raise self._source.undecodable(self._line_of(self._text.index(UNDECODABLE)), self._source.encoding)

    def value(self, where: str) -> object:
        try:
            value, end = _decode(self._text, self.position)
        except RecursionError:
            raise too_deep(where) from None
        except json.JSONDecodeError as error:
            reached = len(self._text) if error.msg.startswith("Unterminated") else error.pos
            if reached - self.position > limits.LINE_CHARACTERS:
                raise too_long(where, "record") from None
            raise InputError(
                f"{where}: the record is not valid JSON ({error.msg.removesuffix(' at')} at line "
                f"{self._line_of(error.pos)}); correct it, or check --format"
            ) from None
        except ValueError:
            raise InputError(f"{where}: a number has too many digits; write it as a string") from None
        if end - self.position > limits.LINE_CHARACTERS:
            raise too_long(where, "record")
        self._move_to(end)
        return value

    def _line_of(self, position: int) -> int:
        return self.line + self._text.count("\n", self.position, position)

    def _move_to(self, position: int) -> None:
        self.line, self.position = self._line_of(position), position
