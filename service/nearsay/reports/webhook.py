"""The job that tells the operator's webhook about a flagged report.

The address is NEARSAY_WEBHOOK_URL on the workers. It often holds a secret, so no argument, error or log has it.
"""

import html

from nearsay.errors import InputError, NotFoundError, UnavailableError
from nearsay.jobs.kinds import JobArguments
from nearsay.jobs.retry_after import asked_pause
from nearsay.jobs.step import Postponed, Step
from nearsay.jobs.submit import submit_within
from nearsay.reports.content import Report
from nearsay.settings import variable
from nearsay.store.transaction import Transaction

_TIMEOUT_SECONDS = 10
# A receiver that keeps asking for pauses must not hold a job for ever.
_IS_RECENT = "SELECT started_at > now() - interval '1 day' FROM job WHERE id = %(job)s"


class Arguments(JobArguments):
    report: int


def announce(tx: Transaction, report: int, parent: int) -> None:
    """Queue the notice as a job of its own, so that a failed delivery is retried without running the schedule again."""
    if variable("WEBHOOK_URL"):
        submit_within(tx, "report.notify", {"report": report}, parent)


def start(step: Step, arguments: Arguments) -> None:
    import httpx

    report = step.tx.first(Report, "SELECT * FROM reports WHERE id = %(id)s", id=arguments.report)
    if report is None:
        raise NotFoundError(f"report {arguments.report} has been deleted, so there is nothing to send")
    remedy = f"report {report.id} is flagged and stored, and `nearsay jobs retry {step.job}` sends it again"
    if (url := variable("WEBHOOK_URL")) is None:
        raise UnavailableError(f"a worker lacks NEARSAY_WEBHOOK_URL, which all must have; {remedy}")
    message = {
        # Chat services show this key, and read <...> in it as a link or a mention.
        "text": html.escape(f"nearsay flagged report {report.id} ({report.title}): {report.verdict}", quote=False),
        "report": report.id,
        "schedule": report.schedule,
        "verdict": report.verdict,
        "flagged": report.flagged,
        "created_at": report.created_at.isoformat(),
    }
    try:
        with httpx.stream("POST", url, json=message, timeout=_TIMEOUT_SECONDS) as response:
            status, pause = response.status_code, asked_pause(response.headers.get("Retry-After"))
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, ValueError):
        raise InputError(f"NEARSAY_WEBHOOK_URL is not an http or https address; {remedy}") from None
    except httpx.HTTPError as error:
        raise UnavailableError(f"the webhook cannot be reached ({type(error).__name__}); {remedy}") from None
    if status in (429, 503) and pause and step.tx.value(bool, _IS_RECENT, job=step.job):
        raise Postponed(pause, f"the webhook answered {status}, and asks for a pause of {pause:.0f} s")
    if not 200 <= status < 300:
        raise UnavailableError(f"the webhook answered {status}; {remedy}")
