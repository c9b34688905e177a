"""`client.verdicts`."""

import builtins
import getpass
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path

from nearsay import limits
from nearsay.corpora.revisions import find_corpus
from nearsay.errors import InputError
from nearsay.readers.rows import NO_OPTIONS, FileOptions
from nearsay.results.reading import Choice
from nearsay.service import Service
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.verdicts.sheets import Line, Sheet, lines_of
from nearsay.verdicts.stored import Verdict, verdicts_on
from nearsay.writers.output import Output

SQL = Statements(__file__)


@dataclass(frozen=True)
class AddedVerdicts:
    """`blank` counts the rows with no answer. `warnings` names each of the rows that were `skipped`, and says why."""

    added: int
    unchanged: int
    blank: int
    skipped: int
    warnings: list[str]


class Verdicts:
    """Verdicts are on the pairs of two corpora, in either order, or with no `right` on the pairs within one."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def add(
        self, left: str, right: str | None = None, *, verdicts: Sheet, by: str | None = None,
        options: FileOptions = NO_OPTIONS,
    ) -> AddedVerdicts:  # fmt: skip
        """Store verdicts: a file's path, a DataFrame, or tuples or mappings of `id`, `match_id` and `same`.

        A row with an unknown id, or one that contradicts earlier verdicts, is skipped; if all are, that is an error.
        `by` names whoever gave them, by default this process's user.
        """
        lines = _limited(lines_of(verdicts, options, answered=True))
        given, by = [line for line in lines if line.same is not None], by or _user()
        with self._service.db.transaction() as tx:
            outcomes = tx.column(
                str, SQL.add, **_corpora(tx, left, right), **_ids(given), same=[line.same for line in given],
                by=[line.given_by or by for line in given], at=[line.given_at for line in given],
            )  # fmt: skip
        stored = {outcome: outcomes.count(outcome) for outcome in ("added", "unchanged")}
        warnings = [f"{line.where}: {why}" for line, why in zip(given, outcomes, strict=True) if why not in stored]
        if warnings and len(warnings) == len(given):
            raise InputError(
                warnings[0] + f" (and none of the other {len(given) - 1:,} can be added)" * (len(given) > 1)
            )
        return AddedVerdicts(**stored, blank=len(lines) - len(given), skipped=len(warnings), warnings=warnings)

    def withdraw(self, left: str, right: str | None = None, *, pairs: Sheet, options: FileOptions = NO_OPTIONS) -> int:
        """Delete the verdicts on some pairs, which are given as to `add`. Returns how many there were."""
        lines = _limited(lines_of(pairs, options, answered=False))
        with self._service.db.transaction() as tx:
            return tx.run(SQL.withdraw, **_corpora(tx, left, right), **_ids(lines))

    def list(
        self, left: str, right: str | None = None, *, limit: int | None = None, offset: int = 0
    ) -> builtins.list[Verdict]:
        """List the verdicts, oldest first."""
        page = Choice(limit=limit, offset=offset)
        with self._service.db.snapshot() as tx:
            corpora = _corpora(tx, left, right)
            return verdicts_on(tx, corpora["left"], corpora["right"], limit=page.limit, offset=page.offset)

    def export(self, left: str, right: str | None = None, *, path: str | Path) -> int:
        """Write the verdicts as a file that `add` reads back. Returns their number."""
        output, found = Output(path), self.list(left, right)
        rows = (vars(v) | {"same": "yes" if v.same else "no", "given_at": v.given_at.isoformat()} for v in found)
        # A leading tab stops a spreadsheet from running a cell as a formula, and reading drops it as padding.
        output.write({each.name: bool if each.name == "changed" else str for each in fields(Verdict)}, rows, guard="\t")
        return len(found)


def _limited(lines: Iterable[Line]) -> list[Line]:
    if len(found := [*islice(lines, limits.VERDICTS_AT_ONCE + 1)]) > limits.VERDICTS_AT_ONCE:
        raise InputError(
            f"there are more than {limits.VERDICTS_AT_ONCE:,} pairs, which is the limit at once; split them"
        )
    return found


def _corpora(tx: Transaction, left: str, right: str | None) -> dict[str, int]:
    return {"left": find_corpus(tx, left).id, "right": find_corpus(tx, left if right is None else right).id}


def _ids(lines: list[Line]) -> dict[str, list[str]]:
    return {"ids": [line.id for line in lines], "match_ids": [line.match_id for line in lines]}


def _user() -> str:
    # A container's user may have no name.
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "unknown"
