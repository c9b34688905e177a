"""Reading the stored verdicts, for people and for the tasks that obey them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from nearsay.corpora.revisions import find_corpus
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

if TYPE_CHECKING:
    from nearsay.algorithms.linkage.rulings import Rulings

SQL = Statements(__file__)
_MOST_NAMED = 5


@dataclass(frozen=True)
class Verdict:
    """Whether two records are the `same` thing. `changed` means that one of them has been edited since."""

    id: str
    match_id: str
    same: bool
    text: str
    match_text: str
    changed: bool
    given_by: str
    given_at: datetime


@dataclass(frozen=True)
class Ruling:
    """Whether a pair is the `same`. `is_given` is false if it has no verdict, and others imply the answer."""

    id: str
    match_id: str
    same: bool
    is_given: bool


def verdicts_on(
    tx: Transaction, left: int, right: int, fields: Sequence[str] | None = None, limit: int | None = None,
    offset: int = 0,
) -> list[Verdict]:  # fmt: skip
    """List the verdicts on two corpora, oldest first. With `fields`, only they and the text count as changes."""
    keys = None if fields is None else ["", *fields]
    return tx.rows(Verdict, SQL.list, left=left, right=right, keys=keys, limit=limit, offset=offset)


def rulings_on(
    tx: Transaction, left: str, right: str, pairs: Sequence[tuple[str, str]]
) -> dict[tuple[str, str], Ruling]:
    """Return what the verdicts on two corpora say of some pairs of ids, for those of which they say anything."""
    corpora = {"left": find_corpus(tx, left).id, "right": find_corpus(tx, right).id}
    found = tx.rows(Ruling, SQL.rulings, **corpora, ids=[a for a, _ in pairs], match_ids=[b for _, b in pairs])
    return {(each.id, each.match_id): each for each in found}


def rulings_of(verdicts: Sequence[Verdict], left: Mapping[str, int], right: Mapping[str, int], size: int) -> "Rulings":
    """Turn verdicts on ids into verdicts on `size` rows. `left` and `right` map ids to rows, and are one for one list.

    An id that has no row gets a new one at the end, since verdicts on it can still join or separate two other records.
    """
    import numpy as np

    from nearsay.algorithms.linkage.rulings import Rulings

    absent: dict[tuple[bool, str], int] = {}

    def row(rows: Mapping[str, int], id: str) -> int:
        return rows[id] if id in rows else absent.setdefault((rows is left, id), size + len(absent))

    found = [(row(left, each.id), row(right, each.match_id), each.same, not each.changed) for each in verdicts]
    a, b, same, is_current = np.array(found, np.int64).reshape(-1, 4).T
    return Rulings(size + len(absent), a, b, same > 0, is_current > 0)


def change_warnings(verdicts: Sequence[Verdict]) -> list[str]:
    if not (changed := [f"{each.id!r} and {each.match_id!r}" for each in verdicts if each.changed]):
        return []
    named = "; ".join(changed[:_MOST_NAMED]) + "; ..." * (len(changed) > _MOST_NAMED)
    return [
        f"a record has changed since {len(changed):,} of the verdicts ({named}), which still hold but teach nothing; "
        "add them again to confirm them, or withdraw them"
    ]
