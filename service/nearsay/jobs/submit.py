"""Recording a job. Its message is sent only after the commit."""

from collections.abc import Iterable, Mapping

from nearsay.errors import ConflictError
from nearsay.jobs import dispatch, kinds
from nearsay.jobs.job import Job
from nearsay.service import Service
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)


def submit(
    service: Service,
    kind: str,
    arguments: Mapping[str, object],
    *,
    upload: Iterable[bytes] = (),
    idempotency_key: str | None = None,
) -> Job:
    """Record a job and send it. Arguments that are None take their defaults. A failed upload records nothing."""
    given = {name: value for name, value in arguments.items() if value is not None}
    model = kinds.parsed(kind, given)
    stored = model.model_dump(mode="json", exclude_unset=True)
    with service.db.transaction() as tx:
        tx.run(SQL.be_patient)
        job = tx.optional(int, SQL.submit, kind=kind, arguments=stored, parent=None, key=idempotency_key)
        if job is None:
            ((earlier, is_same),) = tx.mapping(
                int, bool, SQL.by_key, kind=kind, arguments=stored, key=idempotency_key
            ).items()
            if not is_same:
                raise ConflictError(f"job {earlier} has that idempotency key for another request; use a new key")
            return Job(service, earlier)
        # An earlier job may be about to make an input of this one. In that case the first step does the check.
        if not tx.value(bool, SQL.waits_for_inputs, job=job):
            model.check(tx)
        for part, data in enumerate(upload):
            tx.run(SQL.upload, job=job, part=part, data=data)
    dispatch.wake(service)
    return Job(service, job)


def submit_within(tx: Transaction, kind: str, arguments: Mapping[str, object], parent: int | None = None) -> int:
    """Record a job as part of other work. Waiting for `parent` then waits for this job too."""
    return tx.value(int, SQL.submit, kind=kind, arguments=dict(arguments), parent=parent, key=None)
