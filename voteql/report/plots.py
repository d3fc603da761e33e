"""The pictures, as the bytes of a PNG or SVG file."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from voteql.core.votes import Array
from voteql.evaluation.curves import ClassCurves, ThresholdCurve
from voteql.evaluation.findings import Findings
from voteql.evaluation.leaderboard import Standing, Summary
from voteql.evaluation.profiles import Calibration, ErrorCoverage, Scatter
from voteql.report.fonts import DEFAULT_FAMILY, drawable
from voteql.report.layout import wrap
from voteql.report.numbers import percent

_BLUE, _GREY, _INK, _ORANGE = "#2563a8", "#8a939e", "#1c2430", "#c2410c"
_FILLS = {"ensemble": "#8fbbe8", "member": "#dfe3e8"}
_STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e9ecef",
    "lines.markersize": 4,
    "text.parse_math": False,
    "svg.fonttype": "none",  # text stays text, in the reader's fonts
    "svg.hashsalt": "voteql",
}
_TALLEST_PIXELS = 30_000


def box_plot(findings: Findings, kind: str, narrow: bool = False) -> bytes:
    """Each model's fold scores by the first metric, best at the top."""
    metric = findings.evaluation.metrics[0]
    # The dummy would stretch the axis until the other boxes could not be told apart.
    standings = [each for each in findings.leaderboard if each.outcome.role != "baseline"]
    names, families = [_label(each) for each in standings], [DEFAULT_FAMILY, "sans-serif"]
    if kind != "svg":
        families, names = drawable(names)
    labels = [wrap(name, 22 if narrow else 36) for name in names]
    heights = np.array([0.14 + 0.15 * len(lines) for lines in labels])
    places = heights.cumsum() - heights / 2
    with _styled(families):
        height = heights.sum() + 0.75
        figure = Figure(figsize=(4.2 if narrow else 7.5, height), layout="constrained")
        axes = figure.add_subplot()
        for standing, place in zip(standings, places, strict=True):
            _box(axes, standing.metrics[metric], place, _FILLS[standing.outcome.role])
        axes.set_yticks(places, ["\n".join(lines) for lines in labels])
        for label, standing in zip(axes.get_yticklabels(), standings, strict=True):
            label.set_color(_BLUE if standing.outcome.role == "ensemble" else _INK)
        axes.set_ylim(heights.sum(), 0)
        axes.tick_params(axis="y", length=0)
        axes.xaxis.set_major_locator(MaxNLocator(4 if narrow else 7, steps=[1, 2, 5, 10]))
        axes.grid(axis="x")
        better = "higher" if findings.evidence.metrics[metric].higher_is_better else "lower"
        axes.set_xlabel(f"{metric} by fold ({better} is better)\n◆ mean; ensembles in blue")
        return _saved(figure, kind, dpi=min(150, _TALLEST_PIXELS / height))


def _label(standing: Standing) -> str:
    answers = f" (answers {percent(standing.coverage)})" if standing.rejects else ""
    return standing.outcome.name + answers


def _box(axes: Axes, summary: Summary | None, place: float, fill: str) -> None:
    if summary is None:
        axes.text(0.02, place, "no score", transform=axes.get_yaxis_transform(), va="center")
        return
    axes.boxplot(
        [summary.known],
        positions=[place],
        widths=0.17,
        orientation="horizontal",
        patch_artist=True,
        manage_ticks=False,
        showmeans=True,
        boxprops={"facecolor": fill},
        medianprops={"color": _INK},
        meanprops={
            "marker": "D",
            "markerfacecolor": _ORANGE,
            "markeredgecolor": "white",
            "ms": 6,
        },
        flierprops={"markersize": 3, "markeredgecolor": _GREY},
    )


def calibration_plot(found: Calibration) -> bytes:
    with _styled():
        figure, axes = _small("predicted probability", "how often it was so")
        axes.plot([0, 1], [0, 1], "--", color=_GREY)
        axes.plot(found.predicted, found.observed, color=_BLUE)
        sizes = 6 + 90 * found.rows / found.rows.max()
        axes.scatter(found.predicted, found.observed, sizes, color=_BLUE)
        return _saved(figure)


def error_coverage_plot(found: ErrorCoverage) -> bytes:
    with _styled():
        figure, axes = _small("coverage", "error among answered rows")
        axes.plot(found.coverage, found.error, ".-", color=_BLUE, clip_on=False)
        axes.set(xlim=(0, 1.02), ylim=(0, max(0.01, found.error.max() * 1.1)))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        return _saved(figure)


def roc_plot(curves: Sequence[ClassCurves]) -> bytes:
    with _styled():
        figure, axes = _small("false positive rate", "recall")
        axes.plot([0, 1], [0, 1], "--", color=_GREY)
        points = [(np.append(0, it.false_positive_rate), np.append(0, it.recall)) for it in curves]
        _by_class(axes, curves, points)
        return _saved(figure)


def precision_recall_plot(curves: Sequence[ClassCurves]) -> bytes:
    with _styled():
        figure, axes = _small("recall", "precision")
        if len(curves) == 1:
            axes.axhline(curves[0].share, linestyle="--", color=_GREY)
        _by_class(axes, curves, [(it.recall, it.precision) for it in curves])
        return _saved(figure)


def _by_class(
    axes: Axes, curves: Sequence[ClassCurves], points: Sequence[tuple[Array, Array]]
) -> None:
    colour = _BLUE if len(curves) == 1 else None
    lines = [axes.plot(*each, color=colour)[0] for each in points]
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if len(curves) > 1:
        labels = [wrap(it.label, 16)[0] for it in curves]
        axes.legend(
            lines, labels, loc="upper left", bbox_to_anchor=(1, 1), fontsize=7, frameon=False
        )


def threshold_plot(found: ThresholdCurve) -> bytes:
    with _styled():
        figure, axes = _small("threshold", found.metric)
        axes.plot(found.thresholds, found.scores, color=_BLUE)
        axes.axvline(found.best, linestyle="--", color=_GREY)
        return _saved(figure)


def scatter_plot(found: Scatter) -> bytes:
    with _styled():
        figure, axes = _small("actual", "predicted")
        axes.plot(found.actual, found.predicted, "o", color=_BLUE, alpha=0.45, markeredgewidth=0)
        ends = axes.get_xlim()
        axes.plot(ends, ends, "--", color=_GREY)
        axes.locator_params(nbins=4)
        return _saved(figure)


def bounds_plot(found: Scatter) -> bytes:
    assert found.lower is not None and found.upper is not None
    order, places = np.argsort(found.predicted), np.linspace(0, 1, len(found.actual))
    actual, lower, upper = found.actual[order], found.lower[order], found.upper[order]
    held = (lower <= actual) & (actual <= upper)
    with _styled():
        figure, axes = _small("rows, from the lowest prediction", "actual")
        axes.vlines(places, lower, upper, color=_FILLS["ensemble"], linewidth=0.6)
        for rows, colour in (held, _BLUE), (~held, _ORANGE):
            axes.plot(places[rows], actual[rows], "o", color=colour, ms=2.5, markeredgewidth=0)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        return _saved(figure)


def curve_plot(curve: Mapping[int, float], metric: str) -> bytes:
    with _styled():
        figure, axes = _small("members", metric)
        sizes = sorted(curve)
        axes.plot(sizes, [curve[size] for size in sizes], ".-", color=_BLUE)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        return _saved(figure)


@contextmanager
def _styled(families: list[str] | None = None) -> Iterator[None]:
    fonts = {"font.family": families or [DEFAULT_FAMILY, "sans-serif"]}
    with matplotlib.style.context(["default", _STYLE, fonts]), warnings.catch_warnings():
        # Only an SVG gets here with such characters, and its reader draws them.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _small(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(3.6, 2.8), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.grid()
    return figure, axes


def _saved(figure: Figure, kind: str = "svg", dpi: float = 150) -> bytes:
    file = BytesIO()
    undated = {"Date": None, "Creator": None, "Format": None, "Type": None}
    figure.savefig(file, format=kind, dpi=dpi, metadata=undated if kind == "svg" else None)
    return file.getvalue()
