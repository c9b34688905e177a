"""The pages that list duplicates and matches. They can be searched and sorted, and each pair can be judged."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Response

from nearsay.duplicates.api import MEMBERS as DUPLICATES
from nearsay.duplicates.api import Duplicate
from nearsay.errors import InputError
from nearsay.http.addresses import changed, own
from nearsay.http.differences import differences
from nearsay.http.pages.browsing import Sheeted, results_by_index
from nearsay.http.pages.review import Judging
from nearsay.http.rendering import page
from nearsay.http.results import FromJob
from nearsay.http.tokens import Tokens
from nearsay.matches import doubts
from nearsay.matches.advice import until_calibrated
from nearsay.matches.api import MATCHES, MEMBERS
from nearsay.matches.results import GroupMember
from nearsay.results.reading import Choice, Listing, Names, ResultInfo, latest_results
from nearsay.service import Service
from nearsay.store.database import Database
from nearsay.versions import INDEXES

_SHOWN_OF_A_GROUP = 3


@dataclass(frozen=True)
class View:
    """Which part of a result is shown.

    `group` shows only the group of the text with that id. `claimed` shows only the texts that were matched to the
    record with that id in the right corpus. `back` is the address of the list that led to either.
    """

    request: Request
    sheet: Sheeted
    q: str = ""
    sort: Literal["", "doubtful", "largest"] = ""
    job: FromJob = None
    only: doubts.Kind = "all"
    group: str | None = None
    claimed: str | None = None
    back: str | None = None

    def changed(self, **parameters: object) -> str:
        """Return the address of the first page of another view."""
        return changed(self.request, **{"offset": None, **parameters})

    def within(self, place: int, **parameters: object) -> str:
        """Return the address of one group or one claimed record, which links back to its `place` on this page."""
        back = self.back or f"{changed(self.request)}#at-{place}"
        return self.changed(q=None, sort=None, only=None, back=back, **parameters)

    @property
    def way_back(self) -> str:
        return own(self.back) if self.back else self.changed(group=None, claimed=None)

    def choice(self, job: int) -> Choice:
        return Choice(job, None, self.q.strip() or None, self.sort or None, self.sheet.limit, self.sheet.offset)


@dataclass(frozen=True)
class Group:
    """`shown` has some of the members, each of which is set beside the `leader`."""

    size: int
    leader: Duplicate | GroupMember
    weakest: Duplicate | GroupMember | None
    shown: Sequence[Duplicate | GroupMember]


@dataclass(frozen=True)
class Found:
    """One page's `items`, the ids of the `pairs` that they show, and the `counts` over all pages."""

    items: Sequence[Group | doubts.Doubted]
    pairs: Sequence[tuple[str, str]]
    counts: Mapping[Any, int]


def add_pages(router: APIRouter, service: Service, tokens: Tokens) -> None:
    def shown(template: str, view: View, result: ResultInfo, read: Callable[[], Found], **values: object) -> Response:
        """Render the page. An input error, such as a search with no words, is shown beside the search box."""
        try:
            found, error = read(), None
        except InputError as refused:
            found, error = Found([], [], {}), str(refused)
        judging = Judging.of(service, tokens, view.request, result, found.pairs)
        values |= {"view": view, "result": result, "found": found, "judging": judging, "differences": differences}
        return page(template, 422 if error else 200, error=error, **values)

    @router.get("/duplicates")
    def duplicates(view: Annotated[View, Depends()], index: str = "") -> Response:
        searched = sorted(results_by_index(service, "duplicates"))
        with service.db.snapshot() as tx:
            if index:
                INDEXES.find(tx, index)
            index = index or next(iter(searched), "")
            if index.partition("@")[0] not in searched:
                return page("duplicates", searched=searched, index=index, result=None)
            result = DUPLICATES.find(tx, (index,), view.job)
        read = partial(_groups, service.db, view, DUPLICATES, (index,), result.job, "representative", "score")
        return shown("duplicates", view, result, read, searched=searched, index=index)

    @router.get("/matches")
    def matches(view: Annotated[View, Depends()], left: str = "", right: str = "") -> Response:
        matched = latest_results(service.db, "match")
        if not (left or right or matched):
            return page("matches", result=None)
        names = (left, right or None) if left or right else (matched[0].corpus, matched[0].match_corpus)
        with service.db.snapshot() as tx:
            result = MATCHES.find(tx, names, view.job)
        values = {"matched": matched, "until": until_calibrated(service.db, result)}
        if result.match_corpus is None:
            read = partial(_groups, service.db, view, MEMBERS, names, result.job, "group", "probability")
            return shown("groups", view, result, read, **values)
        return shown("matches", view, result, partial(_matches, service.db, view, result), **values)


def _matches(db: Database, view: View, result: ResultInfo) -> Found:
    choice = replace(view.choice(result.job), limit=view.sheet.limit + 1)
    rows = doubts.doubted(db, result.corpus, str(result.match_corpus), choice, view.only, view.claimed)
    pairs = [(row.id, other) for row in rows for other in (row.match_id, row.rival and row.rival.id) if other]
    return Found(rows, pairs, doubts.counts(db, result.job, choice) if view.claimed is None else {})


def _groups(db: Database, view: View, listing: Listing[Any], names: Names, job: int, key: str, strength: str) -> Found:
    """The list is paged by groups, and shows the weakest few members of each. A single group is paged by its members.

    A member's attribute `key` names its group, and `strength` says how surely it belongs there.
    """
    choice, groups = view.choice(job) if view.group is None else Choice(job, {"$id": view.group}), list[Group]()
    for _, each in groupby(listing.read(db, names, choice), attrgetter(key)):
        leader, *members = sorted(each, key=attrgetter(strength), reverse=True)
        window = slice(view.sheet.offset, view.sheet.offset + view.sheet.limit)
        some = members[-_SHOWN_OF_A_GROUP:] if view.group is None else members[window]
        is_uneven = members and getattr(members[0], strength) > getattr(members[-1], strength)
        groups.append(Group(1 + len(members), leader, members[-1] if is_uneven else None, some))
    pairs = [(group.leader.id, member.id) for group in groups for member in group.shown]
    return Found(groups, pairs, dict(zip(("groups", "texts"), listing.counted(db, names, choice), strict=True)))
