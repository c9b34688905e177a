"""A report's plots, as PNG images in data URLs.

Users' text is never drawn, since it could be read as mathtext or lack a font. Names go in the page's captions.
"""

import base64
import io
import threading
from collections.abc import Callable, Collection
from functools import wraps
from typing import Concatenate, ParamSpec

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from nearsay.evaluation.results import Run
from nearsay.forks import hold_during_forks
from nearsay.reports.content import Change, Scatter, Trend, Tuning
from nearsay.reports.tables import METRICS

P = ParamSpec("P")

# The colours of colours.css. On a dark page, the style sheet inverts the images.
_GREEN, _RED, _GREY = "#0b6e6e", "#a72a24", "#5d6975"
# A server renders in several threads, and matplotlib's caches are not safe across them.
_drawing = threading.Lock()
hold_during_forks(_drawing)


def _plot(draw: Callable[Concatenate[Axes, P], None]) -> Callable[P, str]:
    @wraps(draw)
    def image(*arguments: P.args, **options: P.kwargs) -> str:
        png = io.BytesIO()
        with _drawing:
            figure = Figure(figsize=(4.8, 3.2), dpi=160, layout="constrained")
            axes = figure.add_subplot()
            axes.spines[["top", "right"]].set_visible(False)
            axes.tick_params(labelsize=9, labelcolor=_GREY)
            axes.grid(color="#dde2e6")
            axes.set_axisbelow(True)
            draw(axes, *arguments, **options)
            figure.savefig(png, format="png", transparent=True, metadata={"Software": None})
        return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"

    return image


@_plot
def change(axes: Axes, judged: Change) -> None:
    """Plot the two figures that were compared, as bars."""
    diff = judged.diff
    bars = axes.bar(
        ["before", "after"], [diff.before, diff.after], 0.5, color=[_GREY, _RED if judged.flagged else _GREEN]
    )
    axes.bar_label(bars, fmt="%.4f", padding=2)
    axes.grid(False, axis="x")
    axes.margins(x=0.2, y=0.12)
    axes.set(ylabel=METRICS[diff.metric])


@_plot
def trend(axes: Axes, line: Trend, flagged: Collection[int]) -> None:
    points = line.points
    values = np.array([point.value for point in points], np.float64)
    axes.plot(values, color=_GREEN, linewidth=1.2)
    for at, point in enumerate(points):
        colour = _RED if point.run in flagged else _GREEN
        axes.plot([at], values[at : at + 1], "X" if point.run in flagged else "o", color=colour, markersize=7)
        if point.accepted and point.value is not None:
            axes.axhline(point.value, color=_GREY, linestyle="--", linewidth=0.8)
        if point.interval:
            axes.vlines(at, point.interval[0], point.interval[1], color=colour, alpha=0.35, linewidth=4)
    labelled = range(len(points) - 1, -1, -(1 + len(points) // 11))
    axes.set_xticks(labelled, [f"@{points[at].version.partition('@')[2]}" for at in labelled])
    axes.set(xlim=(-0.5, len(points) - 0.5), xlabel="version", ylabel=METRICS[line.metric])


@_plot
def scatter(axes: Axes, pairs: Scatter) -> None:
    """Babić figure 1. Where people chose among a few values, the points are spread sideways to be seen."""
    gold, scores = np.array(pairs.gold), np.array(pairs.scores)
    levels, shown, label = np.unique(gold), gold, "human score"
    if 1 < len(levels) <= 6 and len(gold) > 30:
        shown = gold + np.random.default_rng(0).uniform(-0.2, 0.2, len(gold)) * np.diff(levels).min()
        label += " (spread sideways)"
        axes.set_xticks(levels)
    axes.scatter(shown, scores, s=10, color=_GREEN, alpha=0.3 if len(gold) > 300 else 0.7, linewidths=0)
    if len(levels) > 1:
        ends = levels[[0, -1]]
        axes.plot(ends, np.polynomial.Polynomial.fit(gold, scores, 1)(ends), color="#1c1f24", linewidth=1)
    axes.set(xlabel=label, ylabel="measure's score")


@_plot
def refusing(axes: Axes, run: Run) -> None:
    """Plot the share right against the share answered, and mark the lowest confidence that reaches each target."""
    figures = run.classification or {}
    answered, right = ([point[name] for point in figures["curve"]] for name in ("answered", "right"))
    axes.plot(answered, right, ".-" if len(right) < 20 else "-", color=_GREEN, linewidth=1.4)
    for point in filter(None, figures["thresholds"].values()):
        place = point["answered"], point["right"]
        axes.plot(*place, "o", color="#1c1f24", markersize=4)
        axes.annotate(f"{point['min_confidence']:.2f}", place, (4, 3), textcoords="offset points", fontsize=8)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.set(xlim=(0, 1.08), xlabel="share answered", ylabel="share of the answers right")


@_plot
def tuning(axes: Axes, swept: Tuning) -> None:
    """Babić figure 2."""
    k1s, bs = sorted({point.k1 for point in swept.grid}), sorted({point.b for point in swept.grid})
    values = {(point.k1, point.b): np.nan if point.value is None else point.value for point in swept.grid}
    for at, b in enumerate(bs):
        colour = colormaps["viridis"](0.85 * at / max(len(bs) - 1, 1))
        label = f"{b:g}" if at % (1 + len(bs) // 9) == 0 else None
        axes.plot([values[k1, b] for k1 in k1s], ".-", color=colour, linewidth=1.2, label=label)
    axes.plot([k1s.index(swept.k1)], [values[swept.k1, swept.b]], "o", color="#1c1f24", fillstyle="none", markersize=11)
    labelled = range(0, len(k1s), 1 + len(k1s) // 11)
    axes.set_xticks(labelled, [f"{k1s[at]:g}" for at in labelled])
    axes.set(xlabel="k1", ylabel=METRICS[swept.test.metric])
    axes.legend(title="b", fontsize=8, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
