"""A report as HTML or Markdown. Whatever a template prints is escaped for its format."""

import re
from collections.abc import Sequence
from datetime import UTC
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from nearsay.evaluation.results import Run
from nearsay.reports import tables
from nearsay.reports.content import Change, Content, Report

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# Matches Markdown's special characters, the start of a list or a heading's underline, and automatic links.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|#&~$]|^[-+=](?!\d|$)|(?<=\d)[.)](?= )|:(?=//)|(?<=www)\.|@(?!\d)", re.IGNORECASE)


def render(report: Report, content: Content, format: str, back: str | None = None) -> str:
    """`back` is the address of the site's list of reports, for a page that is served there."""
    by_kind = ([run for run in content.runs if run.kind == kind] for kind in tables.LEGENDS)
    warnings = [f"{run.data}: {warning}" for run in content.runs for warning in run.warnings]
    warnings += [f"{run.data}: skipped {run.skipped:,} that cannot be scored" for run in content.runs if run.skipped]
    warnings += [warning for change in content.changes for warning in change.diff.warnings]
    template = _environment(format).get_template(f"report.{format}")
    return template.render(
        report=report,
        made=f"{report.created_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
        back=back,
        outcome="Flagged." if report.flagged else "Nothing flagged." if content.changes else "Nothing to compare.",
        content=content,
        run_tables=[(tables.run_table(runs), tables.legend(runs)) for runs in by_kind if runs],
        runs={run.run: run for run in content.runs},
        flagged_runs={change.diff.runs[1] for change in content.changes if change.flagged},
        warnings=list(dict.fromkeys(warnings)),
        narrowed=[change for change in content.changes if _is_narrowed(change, content.runs)],
        tables=tables,
    )


def _is_narrowed(change: Change, runs: Sequence[Run]) -> bool:
    """Work out `Change.narrowed` again, since a report stored by an earlier release lacks it."""
    by_id = {run.run: run for run in runs}
    return tables.is_narrowed(change.diff, *(by_id[run] for run in change.diff.runs))


@cache
def _environment(format: str) -> Environment:
    environment = Environment(
        loader=PackageLoader("nearsay.reports"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        autoescape=format == "html",
        finalize=_for_html if format == "html" else _for_markdown,
    )
    if format == "html":
        from nearsay.reports import plots

        environment.globals["plots"] = plots
    return environment


def _spelled_out(text: str) -> str:
    return _CONTROLS.sub(lambda found: " " if found[0] in "\t\r\n" else ascii(found[0])[1:-1], text)


def _for_html(value: object) -> object:
    # A macro's output is a subclass of str, and is markup already.
    return _spelled_out(value) if type(value) is str else value


def _for_markdown(value: object) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _spelled_out(str(value)))
