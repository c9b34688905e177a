"""JSON Lines, JSON arrays, and objects that wrap an array: one record a value.

All go through the standard decoder a window at a time, so a record reads the same in each, a fault
has a line number, and no single value can fill the memory. ijson is faster, but gives no line, sets no limit,
refuses a whole file for one NaN or long integer, and turns half a surrogate pair into a question mark.
"""

import json
import re
from collections.abc import Iterator
from copy import copy

from nearsay import limits
from nearsay.errors import InputError
from nearsay.readers.headers import Expected, key
from nearsay.readers.rows import Fields, notify, too_deep
from nearsay.readers.sources import HEAD_BYTES, UNDECODABLE, Source, too_long

_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*(```\w*\s*)?")  # with the code fence of a chat or a README
_DEEPEST_LIST = 2  # how many objects may lie between a wrapper and its list
_decode = json.JSONDecoder(strict=False).raw_decode


def read(source: Source, expected: Expected) -> Iterator[Fields]:
    window = _Window(source)
    in_array = window.next_character() == "["
    window.position += in_array
    is_wrapper = source.options.sheet is not None or (not in_array and _is_wrapper(window, source, expected))
    count = 0
    while window.next_character() not in ("", "]"):
        count += 1
        where = source.at(window.line) + (f" item {count}" if in_array else "")
        if is_wrapper:
            records = _unwrapped(window, source)
            # Reading a small file to its end first lets the question about several lists come before any other.
            yield from list(records) if len(source.head) < HEAD_BYTES else records
        else:
            yield where, _record(window.value(where))
    if in_array and not window.next_character():
        raise InputError(f"{source.at(window.line)}: the JSON array never closes; export the file again")
    window.position += in_array
    if window.next_character():
        raise InputError(
            f"{source.at(window.line)}: more follows the end of a JSON array; write one array, or one object a line"
        )


def _record(value: object) -> dict[str, object]:
    if isinstance(value, list):
        return {str(number): item for number, item in enumerate(value, 1)}
    return value if isinstance(value, dict) else {"text": value}


def _is_wrapper(window: "_Window", source: Source, expected: Expected) -> bool:
    """Whether the file is one object that holds a list of records, as an API gives, and is not itself a record."""
    if window.next_character() != "{":
        return False
    ahead = copy(window)
    try:
        value = _record(ahead.value(""))
    except InputError:
        # The object is too long for a record, or is cut short. Reading it as a wrapper reports any fault.
        return bool(
            re.match(r"[^\n]*\Z|\{\s*\n", source.opening.rstrip()) and re.search(r":\s*\[\s*\{", source.opening)
        )
    if not ahead.is_spent() or not (lists := [*_lists_in(value)]):
        return False
    wanted = {key(column.partition(".")[0]) for column in expected.asked} | expected.certain
    own = {key(name) for name, inner in value.items() if key(name) in wanted or isinstance(inner, str)}
    if own.isdisjoint(wanted or {*expected.likely} - {"id"}):
        return True
    if not wanted and own.isdisjoint(("id", "text")):
        notify("%s: read as one record; --sheet %s reads that list instead", source.name, lists[0][:40])
    return False


def _lists_in(value: dict[str, object], path: str = "") -> Iterator[str]:
    for name, inner in value.items():
        if isinstance(inner, list) and all(isinstance(item, dict) for item in inner[:1]):
            yield path + name
        elif isinstance(inner, dict) and path.count(".") < _DEEPEST_LIST:
            yield from _lists_in(inner, f"{path}{name}.")


def _unwrapped(window: "_Window", source: Source) -> Iterator[Fields]:
    """Stream the records of an object's one list of objects, or of the list that `--sheet` names."""
    chosen, lists, is_found = source.options.sheet, [], False
    for path in _walk(window, source):
        has_objects = window.next_character() == "{"
        lists += [path] * has_objects
        is_read = has_objects and len(lists) == 1 if chosen is None else key(path) == key(chosen)
        is_found |= is_read or (chosen is None and window.next_character() == "]")
        for count, _ in enumerate(window.members("]"), 1):
            where = f"{source.at(window.line)} item {count}"
            value = window.value(where)
            if is_read:
                yield where, _record(value)
    names = ", ".join(repr(path[:40]) for path in lists[:30])
    if chosen is None and len(lists) > 1:
        raise InputError(f"{source.name} has several lists of records ({names}); choose one with --sheet")
    if chosen is None and lists:
        notify("%s: read the records of its list %s", source.name, names)
    if not is_found:
        remedy = f"choose from {names} with --sheet" if lists else "leave out --sheet"
        raise InputError(f"{source.name} has no list {chosen or 'of records'!r}; {remedy}")


def _walk(window: "_Window", source: Source, path: tuple[str, ...] = ()) -> Iterator[str]:
    """Walk through a value, and yield the path of each list just after its `[`. The caller must then read that list."""
    opening = window.next_character()
    if opening == "[":
        window.position += 1
        yield ".".join(path)
    elif opening == "{" and len(path) <= _DEEPEST_LIST:
        window.position += 1
        for _ in window.members("}"):
            name = window.value(where := source.at(window.line))
            if window.next_character() != ":":
                raise InputError(f"{where}: the JSON has no colon after a key; correct it, or check --format")
            window.position += 1
            yield from _walk(window, source, (*path, str(name)))
    else:
        window.value(source.at(window.line))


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

    def is_spent(self) -> bool:
        """Whether no value is left. Only the buffer is checked, since it reaches well past the last one read."""
        return bool(_BETWEEN_VALUES.fullmatch(self._text, self.position))

    def members(self, closing: str) -> Iterator[None]:
        """Stop at each member of the array or object that is open, and then pass its closing bracket."""
        while (character := self.next_character()) != closing:
            if not character:
                raise InputError(f"{self._source.at(self.line)}: the JSON never closes; export the file again")
            yield
        self.position += 1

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
