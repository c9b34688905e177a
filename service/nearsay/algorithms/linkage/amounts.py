"""Telling a field of prices or measurements from one of words and identifiers, such as postcodes."""

import math
import re
from collections.abc import Sequence

import numpy as np

from nearsay.algorithms.bags import Numbers

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₽₩]|[A-Z]{3})"
_AMOUNT = re.compile(rf"\s*({_CURRENCY}?)\s*(-?(?:[0-9][0-9.,' \xa0\u202f]{{0,30}})?[0-9])\s*({_CURRENCY}?)\s*")
_FRACTION = re.compile(r"[.,]([0-9]{1,2}|[0-9]{4,})$|(?<![0-9])0[.,][0-9]{3}$")
_GROUPED = re.compile(r"-?(?:[0-9]+|[0-9]{1,3}(?:[.,' \xa0\u202f][0-9]{2,3})*[0-9]?)")
# A field holds amounts if this share of its values are numbers, and this share of those have a fraction or a currency
# sign. No tuning of the shares is recorded. `_SAMPLE` limits how many values are examined.
_LEAST_NUMBERS = 0.9
_LEAST_MARKED = 0.1
_SAMPLE = 2_000


def amount(value: str) -> float:
    """Read 1,299.00, 1.299,00 or $1299 as the same number. Anything else is NaN."""
    if not (found := _AMOUNT.fullmatch(value)):
        return math.nan
    cut = max(map(found[2].rfind, ".,")) if _FRACTION.search(found[2]) else len(found[2])
    whole, fraction = found[2][:cut], found[2][cut + 1 :]
    return float(f"{re.sub('[^0-9-]', '', whole)}.{fraction}") if _GROUPED.fullmatch(whole) else math.nan


def holds_amounts(values: Sequence[str]) -> bool:
    given = [value for value in values if value]
    given = given[:: 1 + len(given) // _SAMPLE]
    numbers = [value for value in given if not math.isnan(amount(value))]
    marked = sum(bool(re.search(r"[$€£¥₹₽₩]|[.,][0-9]*[1-9]0*\D*$|[.,]00\D*$", value)) for value in numbers)
    return len(numbers) >= max(_LEAST_NUMBERS * len(given), 1) and marked >= _LEAST_MARKED * len(numbers)


def amounts(values: Sequence[str]) -> Numbers:
    known = {value: amount(value) for value in set(values)}
    return np.fromiter(map(known.__getitem__, values), np.float64, len(values))
