"""The search page's filter. Each of its `where` parameters is a filter in JSON, and all must hold."""

import json
from collections.abc import Sequence

from nearsay.errors import InputError
from nearsay.search.options import Filter

_LONGEST_VALUE = 100


def equal(key: str, value: object) -> str | None:
    """Return the JSON filter that `key` equals `value`, or None if the page should not offer that filter."""
    if key.startswith("$") or not isinstance(value, str | int | float) or not 0 < len(str(value)) <= _LONGEST_VALUE:
        return None
    return json.dumps({key: value}, ensure_ascii=False)


def combined(conditions: Sequence[str]) -> Filter | None:
    try:
        filters = [json.loads(condition) for condition in conditions]
    except (ValueError, RecursionError):
        raise InputError('the filter is not JSON; write one such as {"lang": "en"}') from None
    return {"$and": filters} if filters[1:] else next(iter(filters), None)


def in_words(condition: str) -> str | None:
    """Describe a condition that `equal` made. Return None for any other, which the user typed."""
    try:
        ((key, value),) = json.loads(condition).items()
    except (ValueError, RecursionError, AttributeError):
        return None
    return f"{key}: {value}" if equal(key, value) == condition else None
