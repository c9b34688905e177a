"""The ways a number or a date can be read, each in the plain spelling that filters compare."""

import re
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import NamedTuple

ANY = "any"


class Readings(NamedTuple):
    """What one value may mean, under each convention that can read it."""

    meanings: dict[str, str]  # by convention: the decimal mark, the order of day and month, or ANY
    unmistakable: bool = False  # no code, version or list is spelled this way


_WIDE = str.maketrans("０１２３４５６７８９．，－−", "0123456789.,--")
_NUMBERS = {
    mark: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?:[{group}'’\xa0\u202f]\d{{3}})+"
        rf"|[1-9]\d{{0,2}}(?: \d{{3}})+(?=[{mark}]))"
        rf"(?:[{mark}](?P<fraction>\d+))?(?P<exponent>[eE][-+]?\d\d?)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
# The commonest decimals take a fast path. One with three places does not, as its point could separate thousands.
_PLAIN_DECIMAL = re.compile(r"-?\d+\.(\d\d?|\d{4,})", re.ASCII)
# Codes that would otherwise pass for numbers: 12E4, and addresses like 10.100.100.100.
_CODE = re.compile(r"\d+[eE]\d+|\d+(\.\d+){3}")
# Only a number has two kinds of mark, a separator such as an apostrophe or a space, or a point with an exponent.
_ONLY_A_NUMBER = re.compile(r".*,.*\..*|.*\d[. ].*,.*|.*['’\xa0\u202f ].*|.*\..*[eE].*|.*[eE]\+.*")

_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
_TIME = (
    r"(?:,?[ T]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<fraction>\.\d+)?)?"
    r"\s?(?P<half>[ap]m)?\s?(?P<zone>Z|UTC|GMT|[-+]\d\d:?\d\d)?)?"
)
_DATES = [
    re.compile(pattern + _TIME, re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<first>\d\d?)(?P<mark>[-/])(?P<next>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
        # With points the day comes first, and a short year needs padding to differ from a version number.
        r"(?=\d\d\.\d\d\.|.*\.\d{4})(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4}|\d\d)",
        r"(?:[a-z]+, )?(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ](?P<month>[a-z]+)[.,]?[-/ ](?P<year>\d{4}|\d\d)",
        r"(?:[a-z]+, )?(?P<month>[a-z]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d(:?\d\d)?)?)?")


def number_readings(value: str, commas_are_numeric: bool) -> Readings:
    """For example, "1,5" means {",": "1.5"}, and "1,500" means {",": "1.500", ".": "1500"}."""
    if value.isascii() and value.isdigit():
        return Readings({ANY: value})
    if _PLAIN_DECIMAL.fullmatch(value):
        return Readings({".": value}, True)
    if _ISO.fullmatch(value):
        return Readings({})
    sign, digits = "", value.translate(_WIDE)
    if digits.startswith("-") or digits.endswith("-"):
        sign, digits = "-", digits[1:] if digits[0] == "-" else digits[:-1]
    elif digits.startswith("(") and digits.endswith(")") and not digits[1:-1].isdigit():
        sign, digits = "-", digits[1:-1]
    readings = {}
    for mark, pattern in _NUMBERS.items():
        parts = pattern.fullmatch(digits)
        if parts and (parts["whole"] or parts["fraction"]) and not _CODE.fullmatch(digits):
            plain = re.sub(r"\D", "", parts["whole"]) or "0"
            plain += f".{parts['fraction']}" if parts["fraction"] else ""
            if parts["exponent"]:
                plain = f"{Decimal(plain + parts['exponent']).normalize():f}"
            readings[mark] = sign + plain
    one_comma = commas_are_numeric and re.fullmatch(r"(0|[1-9]\d*),\d+", digits)
    # Full-width digits and the true minus sign change only in their look.
    is_plain = not value.isascii() and value.translate(_WIDE) in readings.values()
    return _merged(readings, bool(one_comma or is_plain or _ONLY_A_NUMBER.fullmatch(digits)))


def date_readings(value: str) -> Readings:
    """For example, "31/01/2024" means {"dmy": "2024-01-31"}, while "01/02/2024" has two readings."""
    if _ISO.fullmatch(value):
        return Readings({ANY: value}, True)
    match = next(filter(None, (pattern.fullmatch(value) for pattern in _DATES)), None)
    if not match:
        return Readings({})
    parts = match.groupdict()
    if "first" in parts:
        orders = {"dmy": (parts["first"], parts["next"]), "mdy": (parts["next"], parts["first"])}
    else:
        orders = {ANY: (parts["day"], parts["month"])}
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    readings = {}
    for order, (day, month) in orders.items():
        with suppress(ValueError):
            month_number = _MONTH_NUMBERS.get(month.lower()) or int(month)
            readings[order] = date(year, month_number, int(day)).isoformat() + _time_of(match)
    # Bank sort codes and sizes also have three short numbers, and 6.1.7601 and 2024.1.2 are version numbers.
    whole_year = len(parts["year"]) == 4 and 1800 <= year < 2100 and not re.fullmatch(r"\d{4}\.(\d\..*|.*\.\d)", value)
    return _merged(readings, whole_year or bool(parts["hour"]) or parts.get("month", "").isalpha())


def _time_of(parts: re.Match[str]) -> str:
    if not parts["hour"]:
        return ""
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    zone = "Z" if (parts["zone"] or "").isalpha() else parts["zone"] or ""
    return f"T{time(hour, int(parts['minute']), int(parts['second'] or 0))}{parts['fraction'] or ''}{zone}"


def _merged(readings: dict[str, str], unmistakable: bool) -> Readings:
    meanings = set(readings.values())
    return Readings({ANY: meanings.pop()} if len(readings) == 2 and len(meanings) == 1 else readings, unmistakable)
