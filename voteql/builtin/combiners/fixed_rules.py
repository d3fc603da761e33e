"""`hard`, `majority`, `soft`, `mean`, `median`, `min`, `max` and `product`: they learn nothing."""

from dataclasses import replace

from voteql.plugin import (
    CLASSIFICATION,
    REGRESSION,
    Array,
    Rule,
    count_votes,
    largest,
    smallest,
    softmax,
    weighted_log_sum,
    weighted_median,
    weighted_sum,
)


def _per_weight(total: Array, weight: Array) -> Array:
    mean: Array = total / weight
    return mean


def _from_logs(logs: Array, weight: Array) -> Array:
    return softmax(logs)


HARD = Rule(
    name="hard",
    aliases=("plurality",),
    summary="the class with the most weighted votes",
    tasks=CLASSIFICATION,
    reads="labels",
    gives="shares",
    combine=count_votes,
    additive=True,
)
RULES = (
    HARD,
    replace(
        HARD,
        name="majority",
        aliases=(),
        summary="the class with more than half of all the weight; otherwise the row is rejected",
        quorum=0.5,
    ),
    Rule(
        name="soft",
        summary="the weighted mean of probabilities",
        tasks=CLASSIFICATION,
        combine=weighted_sum,
        additive=True,
    ),
    Rule(
        name="mean",
        summary="the weighted mean of values",
        tasks=REGRESSION,
        combine=weighted_sum,
        additive=True,
        finish=_per_weight,
    ),
    Rule(
        name="median",
        summary="the weighted median of probabilities or values",
        combine=weighted_median,
    ),
    Rule(name="min", summary="the lowest probability or value", combine=smallest, weighted=False),
    Rule(name="max", summary="the highest probability or value", combine=largest, weighted=False),
    Rule(
        name="product",
        summary="the product of probabilities, each raised to its weight",
        tasks=CLASSIFICATION,
        combine=weighted_log_sum,
        additive=True,
        finish=_from_logs,
    ),
)
