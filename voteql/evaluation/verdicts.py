"""Whether an ensemble beat its best member, and whether anything beat the dummy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from voteql.evaluation.comparison import Comparer, Gain, Method
from voteql.evaluation.leaderboard import direction
from voteql.evaluation.record import Outcome

_TAIL = 0.025  # on each side of a 95% interval


@dataclass(frozen=True)
class Verdict:
    result: Literal["better", "worse", "too_close"]
    best_member: str
    metric: str
    difference: float  # the ensemble's score less the member's
    interval: tuple[float, float] | None  # None when there are too few rows for one
    coverage: float  # the share of rows that both answered
    method: Method
    not_compared: tuple[str, ...]  # members that lack the metric on those rows


def judge(comparer: Comparer, ensemble: Outcome) -> Verdict | None:
    """None when it has no members, or answered no row."""
    members = comparer.evidence.members(ensemble)
    for metric in _metrics_to_try(comparer):
        if gains := _gains(comparer, metric, ensemble, members):
            return _verdict(metric, gains, members)
    return None


def _verdict(metric: str, gains: Sequence[Gain], members: Sequence[Outcome]) -> Verdict:
    # The gain over the truly best member is the least of the true gains, whichever looks best here.
    # One sound lower bound, that member's, is enough to keep the least of them below it. But any
    # member may be lucky, so the upper bounds must all hold at once, and share their tail.
    low = min(gain.mean - gain.margin(_TAIL) for gain in gains)
    high = min(gain.mean + gain.margin(_TAIL / len(gains)) for gain in gains)
    closest = min(gains, key=lambda gain: gain.mean)
    sign = direction(metric)
    start, end = sorted((sign * low + 0.0, sign * high + 0.0))
    compared = {gain.rival for gain in gains}
    return Verdict(
        result="better" if low > 0 else "worse" if high < 0 else "too_close",
        best_member=closest.rival,
        metric=metric,
        difference=sign * closest.mean,
        interval=(start, end) if math.isfinite(low) else None,
        coverage=closest.coverage,
        method=closest.method,
        not_compared=tuple(member.name for member in members if member.name not in compared),
    )


def beats_baseline(comparer: Comparer) -> bool | None:
    """Whether any model is clearly better than the dummy. None if none can be compared."""
    evidence, beaten = comparer.evidence, None
    for baseline in evidence.with_role("baseline"):
        for models in map(evidence.with_role, ("ensemble", "member")):
            for model in models:
                tried = (comparer.gain(name, model, baseline) for name in _metrics_to_try(comparer))
                if gain := next(filter(None, tried), None):
                    beaten = gain.mean > gain.margin(_TAIL / len(models))
                    if beaten:
                        return True
    return beaten


def _metrics_to_try(comparer: Comparer) -> list[str]:
    always_given = "accuracy" if comparer.evidence.classifies else "rmse"
    return list(dict.fromkeys((*comparer.evaluation.metrics, always_given)))


def _gains(
    comparer: Comparer, metric: str, model: Outcome, rivals: Sequence[Outcome]
) -> list[Gain]:
    return [gain for rival in rivals if (gain := comparer.gain(metric, model, rival))]
