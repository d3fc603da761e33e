"""One model's scores in each segment of a table. It needs no run, only answers and the truth."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from voteql.core.decision import Decision
from voteql.core.truth import Truth
from voteql.core.votes import Array, Gives
from voteql.data.dataset import Dataset
from voteql.evaluation.jackknife import partitions, standard_error
from voteql.plugin.metric import Metric

_TAIL = 0.025


@dataclass(frozen=True)
class SegmentScores:
    segment: str
    rows: int
    coverage: float
    metrics: Mapping[str, float | None]
    interval: tuple[float, float] | None  # 95%, of the first metric; None if the rows cannot tell


def segment_scores(
    table: Dataset,
    rows: Array,
    truth: Truth,
    decision: Decision,
    gives: Gives,
    metrics: Sequence[Metric],
) -> list[SegmentScores]:
    """`truth` and `decision` are for these `rows` of the table. Empty segments are left out."""
    if (segments := table.segments) is None:
        return []
    codes, found = segments.codes[rows], []
    for code in np.unique(codes):
        within = np.flatnonzero(codes == code)
        answered = within[~decision.rejected[within]]
        scored = truth.take(answered), decision.take(answered), gives
        scores = {metric.name: metric.measure(*scored) for metric in metrics}
        interval = None
        if metrics and (score := scores[metrics[0].name]) is not None:
            margin = _margin(metrics[0], *scored, _blocks(table, rows[answered]))
            interval = _around(score, margin, metrics[0].bounds)
        coverage = len(answered) / len(within)
        found.append(SegmentScores(segments.names[code], len(within), coverage, scores, interval))
    return found


def _blocks(table: Dataset, rows: Array) -> list[Array]:
    """Groups, sites and periods are the units, unless the segment lies within one."""
    table = replace(table, groups=table.folds if table.groups is None else table.groups)
    found = [blocks for blocks in partitions(table, rows, 0) if blocks.min() < blocks.max()]
    return found or partitions(replace(table, groups=None, times=None), rows, 0)


def _margin(
    metric: Metric, truth: Truth, decision: Decision, gives: Gives, partitions: Sequence[Array]
) -> float:
    margins = []
    for blocks in partitions:
        masked = (replace(decision, rejected=blocks == block) for block in np.unique(blocks))
        left_out = np.array([metric.measure(truth, each, gives) for each in masked], float)
        weights = np.bincount(blocks, truth.row_weights)
        margins.append(standard_error(left_out, weights[weights > 0]).margin(_TAIL))
    return max(margins)


def _around(score: float, margin: float, bounds: tuple[float, float]) -> tuple[float, float] | None:
    """Drawn on a log or logit scale, since a score near a bound errs mostly away from it."""
    low, high = bounds
    # Rows that all score alike show no variation, which is no sign of certainty.
    if not (abs(score) * 1e-9 < margin < math.inf and low < score < high):
        return None
    if math.isinf(low) and math.isinf(high):
        return score - margin, score + margin
    below, above = score - low, high - score
    stretch = math.exp(min(margin / below + margin / above, 50))
    if math.isinf(high):
        return low + below / stretch, low + below * stretch
    if math.isinf(low):
        return high - above * stretch, high - above / stretch
    start, end = (high - (high - low) / (1 + below / above * it) for it in (1 / stretch, stretch))
    return start, end
