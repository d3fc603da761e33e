"""What a metric asks of `auto`: its members' losses and units, and how its answers are drawn."""

from dataclasses import dataclass

from voteql.plugin import Shape


@dataclass(frozen=True)
class Aim:
    objective: str | None = None  # of the boosters, in regression
    units: str | None = None  # a target step for every member
    threshold: str | None = None


_REGRESSION = {
    # The logarithm keeps a median, and draws a mean towards it.
    "mae": Aim("regression_l1", "log_target[if=skewed]"),
    "mape": Aim("regression_l1", "log_target[if=possible]"),
    "rmsle": Aim(units="log_target[if=possible]"),
    "poisson_deviance": Aim("poisson"),
}
# Accuracy is best at one half, and a threshold would give the other two away for nothing.
_NO_THRESHOLD = ("accuracy", "precision", "recall")


def aim_of(shape: Shape) -> Aim:
    if shape.task == "regression":
        return _REGRESSION.get(shape.metric or "", Aim())
    if shape.metric == "cost":
        return Aim(threshold="costs")
    if shape.metric_takes_threshold and shape.metric not in _NO_THRESHOLD:
        return Aim(threshold="learned")
    return Aim()
