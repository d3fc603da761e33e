"""Whether an ensemble beat its best member, and whether anything beat the dummy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from voteql.evaluation.comparison import Comparer, Gain, Method
from voteql.evaluation.record import Outcome
from voteql.plugin.metric import Metric

_TAIL = 0.025  # on each side of a 95% interval
_LUCKY_LEAD = 0.035  # that any model beats the dummy; under 5%, as t is only near the true tail
# A model of noise answers by the tilt that leaving a fold out gives the rest. Its folds then err
# together, and its score varies about twice as much as the corrected t-test allows for.
_ON_NOISE = 2
_FEW_FOLDS = 10
# Any model gives these on any rows, so they serve where the spec's own metrics cannot.
_COMMON_METRICS = {"classification": "accuracy", "regression": "rmse"}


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


@dataclass(frozen=True)
class BaselineVerdict:
    """`perhaps` is a lead that would be clear for one model, but not for one of so many."""

    result: Literal["beaten", "perhaps", "unbeaten"]
    model: str  # the first with that result
    metric: str


def judge(comparer: Comparer, ensemble: Outcome) -> Verdict | None:
    """None when it has no members, or answered no row."""
    names = dict.fromkeys(ensemble.rivals or ensemble.members)
    members = [comparer.evidence.by_name[name] for name in names]
    metric, gains = _first_gains(comparer, ensemble, members)
    if not gains:
        return None
    gains = _allowing_for_tilt(comparer, gains, [ensemble, *members])
    return _verdict(comparer.metrics[metric], gains, members)


def compare_each(
    comparer: Comparer, model: Outcome, rivals: Sequence[Outcome]
) -> dict[str, Verdict]:
    """The verdict against each rival alone, by its name, where they can be compared."""
    metric, gains = _first_gains(comparer, model, rivals)
    gains = _allowing_for_tilt(comparer, gains, [model, *rivals])
    return {gain.rival: _verdict(comparer.metrics[metric], [gain], ()) for gain in gains}


def _allowing_for_tilt(
    comparer: Comparer, gains: list[Gain], models: Sequence[Outcome]
) -> list[Gain]:
    if not _answer_by_tilt(comparer, models):
        return gains
    return [replace(gain, error=gain.error.times(_ON_NOISE)) for gain in gains]


def _answer_by_tilt(comparer: Comparer, models: Sequence[Outcome]) -> bool:
    """Whether they have learnt nothing, on folds too small or lumpy to mirror the table."""
    evaluation = comparer.evaluation
    small = comparer.evidence.folds_per_repeat > _FEW_FOLDS
    if not evaluation.folds_train_each_other or not (small or evaluation.tested.groups is not None):
        return False
    baseline = judge_baseline(comparer, models)
    return baseline is not None and baseline.result != "beaten"


def _verdict(metric: Metric, gains: Sequence[Gain], members: Sequence[Outcome]) -> Verdict:
    # The gain over the truly best member is the least of the true gains, whichever looks best here.
    # One sound lower bound, that member's, is enough to keep the least of them below it. But any
    # member may be lucky, so the upper bounds must all hold at once, and share their tail.
    low = min(gain.at_least(_TAIL) for gain in gains)
    high = min(gain.at_most(_TAIL / len(gains)) for gain in gains)
    closest = min(gains, key=lambda gain: gain.mean)
    sign = metric.direction
    start, end = sorted((sign * low + 0.0, sign * high + 0.0))
    compared = {gain.rival for gain in gains}
    return Verdict(
        result="better" if low > 0 else "worse" if high < 0 else "too_close",
        best_member=closest.rival,
        metric=metric.name,
        difference=sign * closest.mean,
        interval=(start, end) if math.isfinite(low) else None,
        coverage=closest.coverage,
        method=closest.method,
        not_compared=tuple(member.name for member in members if member.name not in compared),
    )


def judge_baseline(comparer: Comparer, models: Sequence[Outcome]) -> BaselineVerdict | None:
    """None if no model can be compared with the dummy."""
    dummy = comparer.evidence.dummy
    if dummy is None:
        return None
    # Any model may be lucky, so they share the risk. Yet one more model in the spec must not turn
    # another's lead into the claim that nothing has one: hence the result in between.
    shared_tail = min(_TAIL, _LUCKY_LEAD / len(models))
    found = None
    for model in models:
        metric, gains = _first_gains(comparer, model, [dummy])
        if not gains:
            continue
        (gain,) = gains
        if gain.at_least(shared_tail) > 0:
            return BaselineVerdict("beaten", model.name, metric)
        if gain.at_least(_TAIL) > 0 and (found is None or found.result == "unbeaten"):
            found = BaselineVerdict("perhaps", model.name, metric)
        found = found or BaselineVerdict("unbeaten", model.name, metric)
    return found


def _first_gains(
    comparer: Comparer, model: Outcome, rivals: Sequence[Outcome]
) -> tuple[str, list[Gain]]:
    """By the first metric on which the model and some rival can be compared."""
    evaluation = comparer.evaluation
    for metric in dict.fromkeys((*evaluation.metrics, _COMMON_METRICS[evaluation.schema.task])):
        if gains := [gain for rival in rivals if (gain := comparer.gain(metric, model, rival))]:
            break
    return metric, gains
