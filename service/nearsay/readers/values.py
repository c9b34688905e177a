"""What a single cell holds, whether a file, a query or a DataFrame gave it."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from datetime import date, time
from decimal import Decimal

from nearsay import limits
from nearsay.errors import InputError

YES_OR_NO = {"yes": 1.0, "true": 1.0, "y": 1.0, "no": 0.0, "false": 0.0, "n": 0.0}
is_number = re.compile(r"[-+]?[.,]?\d[\d.,/:-]*(e[-+]?\d+)?", re.IGNORECASE).fullmatch


def mostly_scores(values: Collection[str]) -> bool:
    return 2 * sum(bool(is_number(value)) or value.lower() in YES_OR_NO for value in values) > len(values)


def trimmed(cell: str) -> str:
    """Strip the spaces round a cell. Line breaks stay, since they were typed and may be all that tells rows apart."""
    bare = cell.strip()
    return cell.strip(" \t\xa0") if bare and "\n" in cell else bare


def as_text(value: object, column: str, where: str) -> str:
    """Convert a cell to a string, for use as a text or an id."""
    if isinstance(value, (str, int)):
        return str(value).strip()
    if isinstance(value := as_json(value), dict | list):
        inner = next((name for name in value if isinstance(value, dict) and isinstance(value[name], str)), None)
        remedy = "write one flat record for each text" if inner is None else f"a key in it, as in {column}.{inner}"
        raise InputError(
            f"{where}: {column[:40]!r} holds a list or an object, not a text; choose another column, or {remedy[:120]}"
        )
    # In a column with a missing value, pandas holds 12 as 12.0.
    return "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_json(value: object, depth: int = 0) -> object:
    """Convert a value to JSON as filters compare it. NaN and NaT become None, and a decimal an exact string."""
    if value is None or isinstance(value, (str, int)) or depth > limits.METADATA_DEPTH:
        return value
    if isinstance(value, Mapping):
        return {key: as_json(item, depth + 1) for key, item in value.items()}
    # An embedding has a thousand numbers, too many to look at one by one.
    if isinstance(value, list) and set(map(type, value)) == {float} and not math.isnan(sum(value)):
        return value
    if isinstance(value, list | tuple) or getattr(value, "shape", None):
        return [as_json(item, depth + 1) for item in value]  # type: ignore[attr-defined]
    if type(value).__name__ == "NAType" or value != value:
        return None
    if isinstance(value, float | Decimal):
        return f"{value:f}" if isinstance(value, Decimal) else value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | memoryview):
        return value.hex()
    # This is a NumPy scalar. Converting through its digits keeps a float32 0.1 as 0.1.
    if (kind := getattr(getattr(value, "dtype", None), "kind", "O")) in "biuf":
        return value.item() if kind != "f" else float(str(value))  # type: ignore[attr-defined]
    return value if type(value).__str__ is object.__str__ else str(value)


def fields_of(cells: Iterable[tuple[object, object]]) -> dict[str, object]:
    """Make a record from a row of typed values, without the missing ones."""
    return {str(column): value for column, cell in cells if (value := as_json(cell)) is not None}
