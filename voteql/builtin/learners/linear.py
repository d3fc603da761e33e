"""What `lr`, `ridge` and `linear_svm` share."""

from typing import Any

from voteql.builtin.learners.layers import Layers
from voteql.plugin import (
    Gives,
    Option,
    Training,
    fit_estimator,
    options,
)

C = Option("C", options.POSITIVE, 1.0, "the cost of errors; lower is smoother")
MAX_ITER = Option("max_iter", options.whole(), 1000, "the most steps that the solver takes")
TOL = Option("tol", options.NOT_NEGATIVE, 1e-4, "how near the optimum the solver stops")


def train_linear(gives: Gives, estimator: Any, training: Training) -> Layers:
    fitted = fit_estimator(estimator, training)
    return Layers.linear(fitted.coef_, fitted.intercept_, gives if training.labels else "values")
