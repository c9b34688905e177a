"""`client.matches`."""

import builtins
from collections.abc import Iterator, Mapping, Sequence

from nearsay.corpora.record import Record
from nearsay.jobs.job import Job
from nearsay.matches.results import GroupMember, Match, Question
from nearsay.results.reading import Choice, Listing, ResultInfo, Sort
from nearsay.search.options import Filter
from nearsay.service import Service
from nearsay.store.statements import Statements

SQL = Statements(__file__)

# "largest" puts first the left texts that share their match with most others, since most of those are probably wrong.
MATCHES = Listing(
    "match",
    Match,
    SQL.matches,
    usual="part, rank",
    doubtful="abs(probability - 0.5), margin",
    largest="count(match_id) OVER (PARTITION BY match_id) DESC, match_id",
)
MEMBERS = Listing(
    "match", GroupMember, SQL.members, usual='"group"', doubtful="weakest", largest="size DESC", within_group="place"
)


class Matches:
    """With no `right`, each method is about the groups within the one corpus `left`."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def find(
        self,
        left: str,
        right: str | None = None,
        *,
        k: int = 1,
        one_to_one: bool = False,
        min_score: float | None = None,
        within: str | None = None,
        explain: bool = False,
        where: Filter | None = None,
        fields: Sequence[str] = (),
        min_probability: float | None = None,
        space: str | None = None,
    ) -> Job:
        """Look up each record of corpus `left` in corpus `right`, and learn from their verdicts. No index is needed.

        `fields` are metadata keys to compare besides the text. With `within`, a match must have the same value of that
        key. `where` chooses the left records. `space` judges their meaning in place of the default one.
        """
        from nearsay.jobs.submit import submit

        options = {"k": k, "one_to_one": one_to_one, "min_score": min_score, "min_probability": min_probability}
        compared = {"fields": [fields] if isinstance(fields, str) else fields or None, "within": within, "space": space}
        lists = {"left": left, "right": right, "where": where}
        return submit(self._service, "match", {**lists, **options, **compared, "explain": explain})

    def show(self, left: str, right: str | None = None, *, job: int | None = None) -> ResultInfo:
        """Describe the latest result, or that of `job`."""
        with self._service.db.snapshot() as tx:
            return MATCHES.find(tx, (left, right), job)

    def count(
        self, left: str, right: str | None = None, *, job: int | None = None, where: Filter | None = None,
        containing: str | None = None,
    ) -> int:  # fmt: skip
        """Count the rows that `list` gives, or the groups of one list."""
        listing = MEMBERS if right is None else MATCHES
        return listing.counted(self._service.db, (left, right), Choice(job, where, containing))[0]

    def list(
        self, left: str, right: str, *, job: int | None = None, where: Filter | None = None,
        containing: str | None = None, sort: Sort | None = None, limit: int | None = None, offset: int = 0,
    ) -> Iterator[Match]:  # fmt: skip
        """Read the latest result, or that of `job`, by default in the order of the left texts' file.

        `where` filters by the left text's metadata, and `containing` by the words of both texts.
        """
        return MATCHES.read(self._service.db, (left, right), Choice(job, where, containing, sort, limit, offset))

    def groups(
        self, corpus: str, *, job: int | None = None, where: Filter | None = None, containing: str | None = None,
        sort: Sort | None = None, limit: int | None = None, offset: int = 0,
    ) -> Iterator[GroupMember]:  # fmt: skip
        """Read the members of one list's groups. A page counts groups, and a group passes a filter if a member does."""
        return MEMBERS.read(self._service.db, (corpus, None), Choice(job, where, containing, sort, limit, offset))

    def ask(self, left: str, right: str | None = None, *, limit: int = 10) -> builtins.list[Question]:
        """List the pairs whose verdicts would teach the latest result's model most."""
        from nearsay.matches.latest import questions

        with self._service.db.snapshot() as tx:
            return questions(self._service.db, tx, MATCHES.find(tx, (left, right), None), limit)

    def look_up(
        self, left: str, right: str | None = None, *, record: str | Record | Mapping[str, object], k: int = 5,
        min_probability: float = 0, explain: bool = False, wait: float = 0,
    ) -> builtins.list[Match]:  # fmt: skip
        """Find a new left record's likeliest matches in the right list as it is now, with the latest result's model.

        If that list follows a table, `wait` is how many seconds its pending rows may take to arrive first.
        """
        from nearsay.corpora.follow import await_pending_rows
        from nearsay.matches.latest import look_up

        if wait:
            await_pending_rows(self._service, left if right is None else right, wait)
        with self._service.db.snapshot() as tx:
            result = MATCHES.find(tx, (left, right), None)
            return look_up(self._service.db, tx, result, record, k, min_probability, explain)
