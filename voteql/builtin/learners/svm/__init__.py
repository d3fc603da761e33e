"""`svm`: kernel support vector machines, with the options and defaults of scikit-learn's."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from voteql.builtin.learners import estimates
from voteql.builtin.learners.linear import C
from voteql.builtin.learners.svm.kernel import DEGREES, KERNELS, Kernel
from voteql.builtin.learners.svm.support_vectors import SupportVectors
from voteql.plugin import (
    Array,
    Learner,
    Needs,
    Option,
    Options,
    Task,
    Training,
    options,
    parallel_map,
    refuse_other_task,
    row_weights,
)

_MOST_STEPS = 10_000_000  # as in libsvm, or 100 for each row if that is more
_ONLY_FOR: dict[str, Task] = {
    "class_weight": "classification",
    "break_ties": "classification",
    "epsilon": "regression",
}


def _fit(training: Training, **given: Any) -> SupportVectors:
    from voteql.builtin.learners.svm.smo import SolverSettings, solve

    X, y = training.X, training.y
    kernel = Kernel(X, given["kernel"], _gamma(given["gamma"], X), given["degree"], given["coef0"])
    weights = row_weights(training, given["class_weight"])
    costs = given["C"] * (np.ones(len(y)) if weights is None else weights)
    settings = SolverSettings(
        epsilon=0.0 if training.labels else given["epsilon"],
        tolerance=given["tol"],
        most_steps=given["max_iter"] if given["max_iter"] > 0 else max(_MOST_STEPS, 100 * len(y)),
        shrinking=given["shrinking"],
        cache_bytes=int(given["cache_size"] * 2**20),
    )
    if not training.labels:
        found, intercept = solve(kernel, y, -costs, costs, settings)
        kept = replace(kernel, vectors=X[found != 0])
        return SupportVectors(
            kept, found[found != 0, None], np.array([intercept]), np.empty(0, int), False
        )

    classes = len(training.labels)
    members = [np.flatnonzero(y == label) for label in range(classes)]
    coefficients = np.zeros((len(y), classes - 1))

    def separate(pair: tuple[int, int]) -> float:
        rows = np.concatenate([members[label] for label in pair])
        is_first = y[rows] == pair[0]
        signs = np.where(is_first, 1.0, -1.0)
        bounds = np.minimum(signs * costs[rows], 0), np.maximum(signs * costs[rows], 0)
        found, intercept = solve(replace(kernel, vectors=X[rows]), signs, *bounds, settings)
        coefficients[rows, np.where(is_first, pair[1] - 1, pair[0])] = found
        return intercept

    intercepts = np.array(parallel_map(separate, combinations(range(classes), 2)))
    order = np.concatenate(members)
    support = order[coefficients[order].any(axis=1)]
    return SupportVectors(
        replace(kernel, vectors=X[support]),
        coefficients[support],
        intercepts,
        np.bincount(y[support], minlength=classes),
        given["break_ties"],
    )


def _gamma(gamma: str | float, X: Array) -> float:
    if not isinstance(gamma, str):
        return gamma
    spread = X.shape[1] * (float(X.var()) if gamma == "scale" else 1.0)
    return 1 / spread if spread else 1.0


def _specialise(task: Task, given: Options, constrained: bool) -> Learner:
    refuse_other_task(task, given, SVM.options, _ONLY_FOR)
    return SVM


SVM = Learner(
    name="svm",
    summary="a support vector machine with a kernel",
    aliases=("svc",),
    options=(
        C,
        Option("kernel", options.one_of(*KERNELS), "rbf", "how two rows are compared"),
        Option(
            "gamma",
            options.NOT_NEGATIVE | options.one_of("scale", "auto"),
            "scale",
            "higher gives each row a shorter reach",
        ),
        Option("degree", DEGREES, 3, "the power of the poly kernel"),
        Option("coef0", options.number("a number", np.isfinite), 0.0, "the poly or sigmoid offset"),
        Option("epsilon", options.NOT_NEGATIVE, 0.1, "errors this small cost nothing"),
        Option("break_ties", options.FLAG, False, "equal wins go to the highest margin"),
        Option("tol", options.POSITIVE, 1e-3, "how near the optimum the solver stops"),
        Option("max_iter", options.whole(-1), -1, "the most steps that the solver takes"),
        Option("shrinking", options.FLAG, True, "set settled rows aside while solving"),
        Option("cache_size", options.POSITIVE, 200.0, "megabytes of similarities to keep"),
        options.CLASS_WEIGHT,
        options.SEED,
    ),
    modules=("voteql.builtin.learners.svm.smo",),
    fit=_fit,
    estimate=estimates.kernel_machine,
    needs=Needs(scaled=True, scaled_target=True),
    gives="margins",
    takes_weights=True,
    specialise=_specialise,
)
