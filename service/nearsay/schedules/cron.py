"""When a schedule is next due."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from nearsay.errors import InputError
from nearsay.service import log

_ALIASES = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "midnight": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
    "annually": "0 0 1 1 *",
}


def zone_name(given: str) -> str:
    """Return the IANA name of a time zone, which may be typed in any letter case."""
    known = {name.casefold(): name for name in available_timezones()}
    if (name := known.get(given.strip().casefold().replace(" ", "_"))) is None:
        raise InputError(f"{given[:60]!r} is not a time zone; give a name such as Europe/Berlin or UTC")
    return name


def next_firing(cron: str, time_zone: str, after: datetime) -> datetime:
    """Return the next due time. One that daylight saving skips or repeats fires once, as in Debian's cron."""
    expression = _ALIASES.get(cron.strip().lower().removeprefix("@"), cron)
    try:
        for moment in CronSim(expression, after.astimezone(ZoneInfo(time_zone))):
            # During a repeated hour, the next time on the clock may be one that has passed.
            if moment.astimezone(UTC) > after:
                return moment.astimezone(UTC)
    except CronSimError as error:
        raise InputError(
            f"{cron[:60]!r} is not a cron expression ({str(error).lower()}); "
            "give minute, hour, day, month and weekday in quotes, such as '30 2 * * *'"
        ) from None
    raise InputError(f"{cron[:60]!r} names a date that never comes; give a day that exists")


def first_firing(cron: str, time_zone: str, now: datetime) -> datetime:
    """Return a new schedule's first time. Cron programs disagree about a sixth field, so warn how it is read."""
    firings = [next_firing(cron, time_zone, now)]
    if len(cron.split()) == 6:
        for _ in range(2):
            firings.append(next_firing(cron, time_zone, firings[-1]))
        log.warning(
            "%r has six fields, so the first one gives the seconds, and it runs at %s, and so on (%s); "
            "if the minute was meant to come first, give five",
            cron,
            ", ".join(f"{firing.astimezone(ZoneInfo(time_zone)):%Y-%m-%d %H:%M:%S}" for firing in firings),
            time_zone,
        )
    return firings[0]
