"""`client.duplicates`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nearsay.jobs.job import Job
from nearsay.results.reading import IndexResults, Listing
from nearsay.store.statements import Statements

SQL = Statements(__file__)


@dataclass(frozen=True)
class Duplicate:
    """A member of a group, and its score against the group's representative, which is a member too."""

    representative: str
    id: str
    score: float
    text: str
    metadata: Mapping[str, object] = field(default_factory=dict, compare=False)


MEMBERS = Listing(
    "duplicates",
    Duplicate,
    SQL.members,
    usual='-size, representative COLLATE "C"',
    doubtful="weakest",
    largest="size DESC",
    within_group='id <> representative, score DESC, id COLLATE "C"',
)


class Duplicates(IndexResults[Duplicate]):
    """`list` gives the members of whole groups, each led by its representative. Counts and pages go by groups."""

    _listing = MEMBERS

    def find(
        self,
        index: str,
        *,
        threshold: float = 0.9,
        where: Mapping[str, object] | None = None,
        within: str | None = None,
        score_only: bool = False,
        ignore: Sequence[str] = (),
    ) -> Job:
        """Group an index's texts by `blend`.

        Only texts that pass `where` are grouped, and only with those that have the same value of the key `within`.
        Guards keep apart texts that score highly but say different things. `ignore` names guards to turn off, and
        `score_only` turns off all of them.
        """
        from nearsay.jobs.submit import submit

        arguments = {"index": index, "threshold": threshold, "where": where, "within": within}
        guards = {"score_only": score_only or None, "ignore": [ignore] if isinstance(ignore, str) else ignore or None}
        return submit(self._service, "duplicates", arguments | guards)
