"""The job that merges uploaded texts into a corpus, as one new revision."""

from typing import Any

from nearsay.corpora.changes import Changes
from nearsay.corpora.follow import check_not_following
from nearsay.corpora.upload import parts, rows_of
from nearsay.errors import InputError
from nearsay.jobs.kinds import JobArguments, Name
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.store.transaction import Transaction


class Arguments(JobArguments):
    name: Name
    # A caller in SQL cannot upload, so it gives the texts here.
    texts: list[str | dict[str, Any]] | None = None
    # The upload's digest shows whether a repeated idempotency key came with the same texts.
    digest: str | None = None

    def check(self, tx: Transaction) -> None:
        check_not_following(tx, self.name)


def start(step: Step, arguments: Arguments) -> None:
    for part, data in enumerate(() if arguments.texts is None else parts(rows_of(arguments.texts))):
        step.put_upload(part, data)
    if not (size := step.upload_parts()):
        raise InputError("the job has no texts, or they were uploaded over 7 days ago; add them again")
    step.then(merge_texts(arguments.name), long=size > 2)


@step_named("corpus.merge_texts")
def merge_texts(step: Step, name: str) -> None:
    changes = Changes(step, name)
    for data in step.uploads():
        changes.stage(data)
    changes.apply()
