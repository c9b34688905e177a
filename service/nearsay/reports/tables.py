"""Figures as tables of plain text, which the terminal, Markdown and HTML each escape in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass

from nearsay.evaluation.results import GridPoint, Miss, Run, RunDiff, shortened
from nearsay.reports.content import Change, Content, Trend, TrendPoint, Tuning

METRICS = {"pearson": "pooled Pearson", "ndcg": "nDCG", "accuracy": "accuracy", "f1": "F1"}
# For each kind of run, how each column's heading begins, and what it means.
LEGENDS = {
    "pairs": {
        "pooled Pearson": "how closely the scores follow the people's, over all pairs at once: 1 is perfect, 0 chance.",
        "pooled Spearman": "the same for the order of the pairs alone.",
        "ALLnrm": "pooled Pearson after a linear fit to each subset.",
        "weighted Mean": "the subsets' Pearson, averaged by their sizes.",
        "AUC": "the chance that a matching pair scores above one that does not match.",
    },
    "search": {
        "nDCG": "how near the top the right hits come, averaged over the queries: 1 is the best order, 0 finds none.",
        "precision": "the share of the hits that are right.",
        "MRR": "how soon the first right hit comes: 1 if always first, 0.5 if always second.",
        "top hit": "the share of queries whose first hit is right.",
        "recall vs exact": "the share of an exhaustive search's hits that the usual search finds.",
    },
    "classification": {
        "accuracy": "the share of queries answered rightly or, where the index lacks their label, refused.",
        "tags' F1": "the harmonic mean of the next two. For tags, accuracy wants all of a text's tags and no others.",
        "tags right": "the share of the tags given that are right.",
        "tags found": "the share of the wanted tags that are given.",
        "known labels": "of the queries whose label the index has, the share whose best label is right.",
        "AUC": "how well the confidence tells those queries from the others: 1 is perfect, 0.5 chance.",
    },
    "match": {
        "F1": "the harmonic mean of precision and recall, where a pair is found from a probability of 0.5.",
        "precision": "the share of the pairs found that are the same thing.",
        "recall": "the share of the pairs that are the same thing that are found.",
        "coverage": "the share of the pairs that are the same thing that were compared at all.",
    },
}
_OF_ALL_KINDS = {
    "95% interval": "how far the figure before it might move with another sample of the same size.",
    "coverage": "the share of the words that the space knows.",
}
# For each kind of run, the figure that is easiest to understand, its format, and a sentence around it.
_PLAIN = {
    "search": ("top_hit", ".0%", "The first hit is right for {} of queries"),
    "classification": ("accuracy", ".0%", "{} of labels are right"),
    "pairs": ("pearson", ".2f", "The scores agree with people’s at {} out of 1"),
}
_DEFAULT_CONSTANTS = (1.2, 0.75)


@dataclass(frozen=True)
class Table:
    """The columns from `figures_from` to `figures_to` hold numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures_from: int = 0
    figures_to: int = 99

    def __bool__(self) -> bool:
        return bool(self.rows)

    def holds_figures(self, column: int) -> bool:
        return self.figures_from <= column <= self.figures_to


def number(value: float | None, spec: str = ".4f") -> str:
    return "undefined" if value is None else format(value, spec)


def span(interval: Sequence[float] | None, spec: str = ".3f") -> str:
    return f"{interval[0]:{spec}} to {interval[1]:{spec}}" if interval else "-"


def method_of(run: Run) -> str:
    """The measure, with any of its settings that are not the defaults."""
    if run.kind == "classification":
        least = run.parameters["min_confidence"]
        return f"{run.measure} (from confidence {least:g})" if least else run.measure
    if run.kind == "match":
        return run.measure + " (on what it learned)" * bool(run.parameters["include_learned"])
    k1, b, stats = (run.parameters[key] for key in ("k1", "b", "stats"))
    settings = [f"k1 {k1:g}, b {b:g}"] if (k1, b) != _DEFAULT_CONSTANTS else []
    if stats != ("index" if run.index else "texts"):
        settings.append(f"stats of {stats}")
    if run.parameters.get("k", 10) != 10:
        settings.append(f"k {run.parameters['k']}")
    return f"{run.measure} ({', '.join(settings)})" if settings else run.measure


def quality_in_words(run: Run, before: Run | None = None) -> str:
    """Say how good a run is, to someone who knows no metric, and how that compares with an earlier run."""
    name, spec, sentence = _PLAIN.get(run.kind, (run.metric, ".2f", f"{METRICS[run.metric]} is {{}}"))
    now, then = (getattr(each, name) for each in (run, before or run))
    if now is None:
        return "The scores are all the same, so they cannot be compared with people’s."
    said = sentence.format(format(now, spec))
    if before is None or then is None:
        return f"{said}."
    if format(now, spec) == format(then, spec):
        return f"{said}, as before."
    return f"{said}, {'down' if now < then else 'up'} from {then:{spec}}."


def lead(content: Content) -> str:
    """Return the plain sentence that a report begins with. It is about the same runs as the verdict."""
    if not content.changes:
        return quality_in_words(content.runs[0]) if len(content.runs) == 1 else ""
    change, runs = least_good(content.changes), {run.run: run for run in content.runs}
    before, after = (runs[run] for run in change.diff.runs)
    # If only the shared items were compared, the runs' own figures could contradict the verdict.
    return "" if is_narrowed(change.diff, before, after) else quality_in_words(after, before)


def least_good(changes: Sequence[Change]) -> Change:
    return min(changes, key=lambda change: (not change.flagged, change.diff.difference))


def run_table(runs: Sequence[Run]) -> Table:
    """Tabulate runs, which must all be of one kind."""
    if runs[0].kind == "search":
        depths = {run.parameters["k"] for run in runs}
        k = depths.pop() if len(depths) == 1 else "k"
        columns = {"ndcg": f"nDCG@{k}", "precision": f"precision@{k}", "mrr": f"MRR@{k}", "top_hit": "top hit"}
        columns["recall"] = "recall vs exact"
    elif runs[0].kind == "classification":
        columns = {"accuracy": "accuracy"}
        if all("tag_f1" in (run.classification or {}) for run in runs):
            columns |= {"tag_f1": "tags' F1", "tag_precision": "tags right", "tag_recall": "tags found"}
        if any(run.auc is not None for run in runs):
            columns |= {"known_right": "known labels", "auc": "AUC"}
    elif runs[0].kind == "match":
        columns = {"f1": "F1", "precision": "precision", "recall": "recall"}
    else:
        columns = {"pearson": "pooled Pearson (ALL)", "spearman": "pooled Spearman"}
        if any(len(run.subsets) > 1 for run in runs):
            columns |= {"all_nrm": "ALLnrm", "mean": "weighted Mean"}
        if all(run.auc is not None for run in runs):
            columns["auc"] = "AUC"
    first, *others = columns.values()
    rows = []
    for run in runs:
        value, *rest = (number({**vars(run), **(run.classification or {})}[figure]) for figure in columns)
        within = span(run.intervals[run.metric])
        rows.append([str(run.run), run.subject, run.data, method_of(run), value, within, *rest, f"{run.coverage:.1%}"])
    subject = "of" if runs[0].matching else "index" if all(run.index for run in runs) else "space"
    return Table(["run", subject, "data", "measure", first, "95% interval", *others, "coverage"], rows, 4)


def legend(runs: Sequence[Run]) -> dict[str, str]:
    """Return the meaning of each figure in the `run_table` of these runs."""
    header, meanings = run_table(runs).header, _OF_ALL_KINDS | LEGENDS[runs[0].kind]
    return {term: meaning for name in header for term, meaning in meanings.items() if name.startswith(term)}


def subset_table(runs: Sequence[Run]) -> Table:
    rows = [
        [
            *(str(run.run), run.subject, method_of(run), name, f"{subset['scored']:,}"),
            *(number(subset["pearson"]), span(subset["intervals"]["pearson"]), number(subset["spearman"])),
        ]
        for run in runs
        if len(run.subsets) > 1
        for name, subset in sorted(run.subsets.items())
    ]
    return Table(["run", "version", "measure", "subset", "pairs", "Pearson", "95% interval", "Spearman"], rows, 4)


def threshold_table(run: Run) -> Table:
    """Tabulate the lowest --min-confidence that reaches each target share of right answers, or the same for a match."""
    if run.matching:
        header = ["for this precision", "--min-probability", "precision", "recall"]
        formats = {"min_probability": ".6g", "precision": ".1%", "recall": ".1%"}
    else:
        header = ["for this share right", "--min-confidence", "answered", "right"]
        formats = {"min_confidence": ".4f", "answered": ".1%", "right": ".1%"}
    rows = []
    for target, point in sorted((run.matching or run.classification or {}).get("thresholds", {}).items()):
        cells = [number(point[name], spec) for name, spec in formats.items()] if point else ["none", "-", "-"]
        rows.append([f"{float(target):.0%}", *cells])
    return Table(header, rows)


def confusion_table(run: Run) -> Table:
    rows = [
        [f"{each['queries']:,}", shortened(each["label"], 80), shortened(each["answer"], 80)]
        for each in (run.classification or {}).get("confusions", ())
    ]
    return Table(["queries", "labelled", "taken for"], rows, 0, 0)


def move_table(diff: RunDiff, longest: int = 160) -> Table:
    def text(value: str | None) -> str:
        return "(dropped)" if value is None else shortened(value, longest)

    if diff.metric not in ("pearson", "f1"):
        rows = [[number(move.before), number(move.after), text(move.text_a)] for move in diff.moved]
        return Table([f"{METRICS[diff.metric]} before", "after", "query"], rows, 0, 1)
    rows = [
        [number(move.gold, ".4g"), number(move.before), number(move.after), text(move.text_a), text(move.text_b)]
        for move in diff.moved
    ]
    return Table(["human", "before", "after", "first text", "second text"], rows, 0, 2)


def is_narrowed(diff: RunDiff, before: Run, after: Run) -> bool:
    """Whether the diff's figures differ from the runs' own, because it covers only the items that both have."""
    figures = (diff.before, getattr(before, diff.metric)), (diff.after, getattr(after, diff.metric))
    return any(whole is None or abs(compared - whole) > 1e-5 for compared, whole in figures)


def shared_in_words(diff: RunDiff) -> str:
    return f"{diff.shared:,} {'pairs' if diff.metric in ('pearson', 'f1') else 'queries'}"


def difference_in_words(diff: RunDiff) -> str:
    judgement = f"a significant {'drop' if diff.difference < 0 else 'gain'}" if diff.significant else "not significant"
    return (
        f"{METRICS[diff.metric]} {diff.before:.4f} to {diff.after:.4f} on {shared_in_words(diff)}: "
        f"{diff.difference:+.4f} (95% interval {span(diff.interval, '+.4f')}), {p_in_words(diff.p_value)}, {judgement}"
    )


def p_in_words(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def name_of(run: Run) -> str:
    return f"{run.subject}, {method_of(run)}, on {run.data}"


def change_table(changes: Sequence[Change], narrowed: Sequence[Change] = ()) -> Table:
    rows = []
    for change in changes:
        diff = change.diff
        result = "gain" if diff.difference > 0 else "significant drop" if change.flagged else "drop within tolerance"
        data = f"{change.data}, {shared_in_words(diff)} in common" if change in narrowed else change.data
        rows.append(
            [
                *(result if diff.significant else "not significant", change.before, change.after, data),
                *(change.method, METRICS[diff.metric], number(diff.before), number(diff.after)),
                *(number(diff.difference, "+.4f"), span(diff.interval, "+.3f"), p_in_words(diff.p_value)),
            ]
        )
    header = ["result", "from", "to", "data", "measure", "figure", "before", "after", "change", "95% interval", "test"]
    return Table(header, rows, 6)


def name_of_point(point: TrendPoint) -> str:
    return f"{point.version}, when accepted" if point.accepted else point.version


def trend_table(trend: Trend) -> Table:
    rows = [[name_of_point(point), str(point.run), number(point.value), span(point.interval)] for point in trend.points]
    return Table(["version", "run", METRICS[trend.metric], "95% interval"], rows, 1)


def grid_table(grid: Sequence[GridPoint]) -> Table:
    values = {(point.k1, point.b): point.value for point in grid}
    k1s, bs = (sorted(set(axis)) for axis in zip(*values, strict=True))
    rows = [[f"{k1:g}", *(number(values[k1, b]) for b in bs)] for k1 in k1s]
    return Table(["k1", *(f"b = {b:g}" for b in bs)], rows)


def tuning_in_words(tuning: Tuning) -> str:
    return (
        f"The best values are --k1 {tuning.k1:g} --b {tuning.b:g}. From the defaults to these, on {tuning.test_data}: "
        f"{difference_in_words(tuning.test)}."
    )


def miss_in_words(miss: Miss) -> str:
    if miss.gold is not None:
        return f"People gave {miss.gold:.4g}, the measure {number(miss.score)}"
    if miss.text_b is None:
        return "A query with too few hits"
    asked, found = (
        (f" labelled “{label}”" if label else " with no label" for label in miss.labels) if miss.labels else ("", "")
    )
    return f"A query{asked} and its highest wrong hit{found}, which scored {number(miss.score)}"


def miss_table(miss: Miss) -> Table:
    def aligned(side: str) -> str:
        words = (word for word in miss.alignment if word.side == side)
        return ", ".join(f"{word.word} → {word.match or 'nothing'} {word.similarity:.2f}" for word in words)

    rows = [[text, aligned(side)] for side, text in zip("ab", (miss.text_a, miss.text_b), strict=True) if text]
    return Table(["text", "word → best match, cosine"], rows, 2)
