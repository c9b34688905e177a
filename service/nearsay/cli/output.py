"""Printing results. Users' text can hold terminal escapes, so all of it passes through `visible`."""

import json
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

_DIRECTION_MARKS = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_CONTROLS = [*map(chr, (*range(0x20), *range(0x7F, 0xA0))), "\u2028", "\u2029", *_DIRECTION_MARKS]
_VISIBLE = str.maketrans({c: " " if c in "\t\n\r" else ascii(c)[1:-1] for c in _CONTROLS})
_JSON_ESCAPES = str.maketrans({c: f"\\u{ord(c):04x}" for c in _CONTROLS})


def visible(value: object) -> str:
    """Format a value on one line, with its control characters spelled out."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, datetime):
        return value.astimezone().strftime("%Y-%m-%d %H:%M:%S")
    if isinstance(value, Mapping):
        return json_text(value)
    if isinstance(value, list | tuple):
        return ", ".join(map(visible, value)) or "-"
    return str(value).translate(_VISIBLE)


def clipped(text: str, length: int = 100) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def say(line: str = "") -> None:
    print(visible(line))


def note(line: str) -> None:
    print(visible(line), file=sys.stderr)


def print_json(value: object) -> None:
    print(json_text(value))


def print_json_list(items: Iterable[object]) -> None:
    """Print the items as one JSON list, without holding them all in memory."""
    print("[", end="")
    for number, item in enumerate(items):
        print(", " * bool(number) + json_text(item), end="")
    print("]")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "") -> None:
    lines = [[visible(cell) for cell in row] for row in ([header, *rows] if header else rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        print(indent + "  ".join(padded).rstrip())


def print_list(items: Sequence[Any], columns: str, as_json: bool, *, empty: str) -> None:
    """Print dataclasses: all their fields as JSON, or the named `columns` as a table."""
    if as_json:
        print_json(items)
    elif items:
        print_table(columns.split(), ([getattr(item, name) for name in columns.split()] for item in items))
    else:
        note(empty)


def print_fields(item: Any, as_json: bool) -> None:
    if as_json:
        print_json(item)
    else:
        print_table((), ((name.replace("_", " "), value) for name, value in _plain(item).items()))


def json_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain).translate(_JSON_ESCAPES)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Decimal) and value.is_finite():
        return int(value) if value == int(value) else float(value)
    return value.isoformat() if isinstance(value, date) else str(value)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)
