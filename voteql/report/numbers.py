"""Figures as text, with as many digits as mean something."""

from __future__ import annotations

import math
from collections.abc import Iterable

from voteql.evaluation.findings import Findings
from voteql.plugin.metric import Metric


class Numbers:
    """Writes all the values of one metric with the same number of decimals."""

    def __init__(self, scores: Iterable[tuple[Metric, Iterable[float]]]) -> None:
        """Each metric comes with some of its values, to show their size."""
        self._decimals = {it.name: _decimals(values) for it, values in scores if _of_any_size(it)}

    @staticmethod
    def of(findings: Findings) -> Numbers:
        def means(name: str) -> list[float]:
            return [summary.mean for it in findings.leaderboard if (summary := it.metrics[name])]

        metrics = findings.evidence.metrics
        return Numbers((metrics[name], means(name)) for name in findings.evaluation.metrics)

    def span(self, metric: str, ends: tuple[float, float] | None) -> str:
        return "-" if ends is None else " to ".join(self.score(metric, end) for end in ends)

    def score(self, metric: str, value: float | None) -> str:
        return "-" if value is None else _fixed(value, self._decimals.get(metric, 3), "")

    def change(self, metric: str, value: float | None) -> str:
        """Signed, and never rounded to nothing."""
        if value is None:
            return "-"
        decimals = self._decimals.get(metric, 3)
        if abs(value) < 10.0 ** -(decimals + 6):
            return _fixed(0, decimals, "")
        return _fixed(value, max(decimals, -math.floor(math.log10(abs(value) * 1.9))), "+")


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if share in (0, 1):
        return f"{share:.0%}"
    return f"{min(max(share, 0.001), 0.999):.1%}"


def amount(value: float) -> str:
    """A value in the target's units."""
    return _fixed(value, _decimals([value]), "")


def _of_any_size(metric: Metric) -> bool:
    """An error of values, or a cost, is in the user's units. Other figures are near 1."""
    return metric.uses_costs or (metric.reads == "values" and not metric.higher_is_better)


def _decimals(values: Iterable[float]) -> int:
    """Enough for four digits of the smallest, unless it is tiny beside most."""
    sizes = sorted(abs(value) for value in values if 0 < abs(value) < math.inf) or [0.1]
    return max(0, 3 - math.floor(math.log10(max(sizes[0], sizes[(len(sizes) - 1) // 2] / 100))))


def _fixed(value: float, decimals: int, sign: str) -> str:
    if decimals > 9 or abs(value) >= 1e10:
        return f"{value:{sign}.3e}"
    return f"{value:{sign}z,.{decimals}f}"
