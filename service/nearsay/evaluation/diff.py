"""Compares two runs: whether the difference is more than chance, and which items moved most."""

import numpy as np

from nearsay.algorithms.bags import Numbers
from nearsay.errors import InputError
from nearsay.evaluation import significance
from nearsay.evaluation.correlation import standardised
from nearsay.evaluation.lookup import find_run, run_arrays, run_scores
from nearsay.evaluation.results import Move, RunDiff
from nearsay.store.transaction import Transaction


def diff_runs(tx: Transaction, first: int, second: int, moved: int) -> RunDiff:
    """Items are matched by content, so runs on two versions of a dataset are compared on the items they share."""
    runs = find_run(tx, first), find_run(tx, second)
    if runs[0].kind != runs[1].kind:
        raise InputError(f"run {first} is of {runs[0].kind} and run {second} of {runs[1].kind}; give two alike")
    if any(runs[0].parameters.get(key) != runs[1].parameters.get(key) for key in ("k", "label", "match")):
        raise InputError(f"runs {first} and {second} differ in k, label or lists; evaluate again with the same")
    old, new = (run_arrays(tx, run) for run in (first, second))
    _, in_old, in_new = np.intersect1d(old.keys, new.keys, return_indices=True)
    order = np.argsort(in_new)
    in_old, in_new = in_old[order], in_new[order]
    before, after = _numbers(old.scores)[in_old], _numbers(new.scores)[in_new]
    gold = np.zeros(len(after)) if new.gold is None else _numbers(new.gold)[in_new]
    usable = ~np.isnan(before + after + gold)
    before, after, gold, in_old, in_new = before[usable], after[usable], gold[usable], in_old[usable], in_new[usable]
    if not len(gold):
        raise InputError(f"runs {first} and {second} scored nothing in common; evaluate both on one dataset")

    warnings = []
    if len(gold) < max(run.scored for run in runs):
        warnings.append(f"the runs scored {runs[0].scored:,} and {runs[1].scored:,}; only {len(gold):,} are in both")
    if new.gold is None:
        test, moves = significance.of_means(before, after), after - before
    elif runs[1].kind == "match":
        # A run does not keep the ids of verdicts, so there is nothing to name a pair by without a dataset.
        test, moves = significance.of_f1(before, after, gold), (after - before) * bool(runs[1].dataset)
    else:
        test, moves = significance.of_correlations(before, after, gold), standardised(after) - standardised(before)
        if (_numbers(old.gold)[in_old] != gold).any():
            warnings.append(f"some human scores differ between the runs; those of run {second} are used for both")
        warnings += [
            f"the correlation of run {run.run} is undefined, and counts as 0" for run in runs if run.pearson is None
        ]
    largest = [at for at in np.argsort(-np.abs(moves), kind="stable")[:moved] if moves[at]]
    positions = [int(in_new[at]) + 1 for at in largest]
    shown = {row.position: row for row in run_scores(tx, second, positions)}
    most_moved = [
        Move(row.position, row.text_a, row.text_b, row.gold, float(before[at]), float(after[at]))
        for at, row in zip(largest, map(shown.__getitem__, positions), strict=True)
    ]
    return test.of_runs(*runs, len(gold), most_moved, warnings)


def _numbers(values: list[float | None] | None) -> Numbers:
    """None becomes NaN."""
    return np.array(values, np.float64)
