"""Reads the Retry-After header, by which another service asks for a pause."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

LONGEST_SECONDS = 86_400


def asked_pause(header: str | None) -> float | None:
    """Return the seconds to wait, from a number or a date, or None if the header is absent or unreadable."""
    if header and header.isascii() and header.isdecimal():
        seconds = float(header)
    else:
        try:
            moment = parsedate_to_datetime(header or "")
        except (ValueError, OverflowError):
            return None
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return min(max(seconds, 1), LONGEST_SECONDS)
