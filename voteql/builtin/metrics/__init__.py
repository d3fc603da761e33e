"""The built-in metrics, by what they read. They equal scikit-learn's."""

from collections.abc import Iterable

from voteql.builtin.metrics import labels, scores, values
from voteql.plugin import Metric, hookimpl


@hookimpl
def voteql_metrics() -> Iterable[Metric]:
    return (*labels.METRICS, *scores.METRICS, *values.METRICS)
