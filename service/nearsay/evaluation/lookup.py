"""Reading stored runs."""

from dataclasses import dataclass

from nearsay.errors import NotFoundError
from nearsay.evaluation.results import Run, RunScore
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)


@dataclass(frozen=True)
class RunArrays:
    """Each list has an element for each pair or query. `keys` are content hashes, which match items between runs."""

    keys: list[int]
    scores: list[float | None]
    gold: list[float | None] | None


def find_run(tx: Transaction, run: int) -> Run:
    if found := tx.first(Run, SQL.show, run=run):
        return found
    raise NotFoundError(f"there is no run {run}; `nearsay runs list` shows them")


def list_runs(tx: Transaction, limit: int, before: int | None) -> list[Run]:
    return tx.rows(Run, SQL.list, limit=limit, before=before)


def run_arrays(tx: Transaction, run: int) -> RunArrays:
    return tx.row(RunArrays, SQL.arrays, run=run)


def run_scores(tx: Transaction, run: int, positions: list[int] | None = None) -> list[RunScore]:
    return tx.rows(RunScore, SQL.scores, run=run, positions=positions)
