"""Filling the page's templates. Everything that goes into one is escaped."""

import base64
import hashlib
import secrets
from datetime import UTC, datetime

from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from nearsay.http import bounds, conditions, wording
from nearsay.http.addresses import address
from nearsay.reports import tables

_BRIEF_CHARACTERS = 120


def page(template: str, status: int = 200, **values: object) -> HTMLResponse:
    html = _TEMPLATES.get_template(f"{template}.html").render(
        {"error": None, "framed": False, "template": template, **values}
    )
    response = HTMLResponse(html, status)
    # Chrome's Back would restore the page as it was left, with a new query above the old hits. A changed cookie makes
    # it load the page again, so every page sets a random one.
    response.set_cookie("nearsay_turn", secrets.token_hex(4), httponly=True, samesite="lax")
    return response


def _brief(value: object, most: int = _BRIEF_CHARACTERS) -> str:
    """Shorten a value from a job or from metadata, which can be of any size."""
    text = wording.spelled(value)
    return text if len(text) <= most else f"{text[:most]}…"


def _cell(value: object) -> str:
    return "" if value is None else wording.spelled(value).strip()


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _duration(start: datetime, end: datetime | None) -> str:
    return _seconds(max(((end or datetime.now(UTC)) - start).total_seconds(), 0))


def _seconds(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else f"{seconds // 60:.0f} min {int(seconds % 60)} s"


_TEMPLATES = Environment(
    # The style sheet of colours is kept with the reports' templates, since a report must also work on its own.
    loader=ChoiceLoader([PackageLoader("nearsay.http"), PackageLoader("nearsay.reports")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(brief=_brief, cell=_cell, duration=_duration, seconds=_seconds, counted=_counted)
_TEMPLATES.tests.update(simple=conditions.in_words, version_of=lambda version, name: version.rpartition("@")[0] == name)
_TEMPLATES.globals.update(address=address, bounds=bounds, conditions=conditions, wording=wording, tables=tables)

# The content policy names the pages' one script by its hash.
_SCRIPT = _TEMPLATES.get_template("keys.js").render()
SCRIPT_HASH = f"sha256-{base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()}"
