"""Nested keys such as `fields.summary`, as columns of a record."""

from collections.abc import Iterator, Mapping

from nearsay.readers.headers import key

_DEEPEST_OFFERED = 3


def lift(record: dict[str, object], column: str) -> bool:
    """Move the value at a dotted path to a key of that name, and return whether the record has such a key.

    Keys match in any case, and a number is a place in a list, from 0.
    """
    if column in record:
        return True
    holder: object = None
    value: object = record
    for part in column.split("."):
        holder, name = value, part
        if isinstance(holder, list) and part.isdecimal() and int(part) < len(holder):
            value = holder[int(part)]
        elif isinstance(holder, dict) and (alike := [each for each in holder if key(str(each)) == key(part)]):
            name = part if part in holder else alike[0]
            value = holder[name]
        else:
            return False
    if isinstance(holder, dict):
        del holder[name]
    record[column] = value
    return True


def nested_texts(value: object, path: str, depth: int = 1) -> Iterator[str]:
    """Yield the paths of the strings inside the value at `path`, for a message to offer."""
    if isinstance(value, Mapping) and depth < _DEEPEST_OFFERED:
        for name, inner in value.items():
            if isinstance(inner, str):
                yield f"{path}.{name}"
            yield from nested_texts(inner, f"{path}.{name}", depth + 1)
