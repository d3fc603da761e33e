"""`lightgbm`: LightGBM under its own option names and defaults.

Only the options listed here reach it, so a spec cannot name a file, a host or a thread count.
"""

from typing import Any

from voteql.builtin.learners import estimates
from voteql.builtin.learners.lightgbm.boosted_trees import BoostedTrees
from voteql.builtin.learners.lightgbm.rounds import (
    MODULES,
    MOST_LEAVES,
    EarlyStopping,
    fit_boosted_trees,
)
from voteql.plugin import (
    Estimate,
    Learner,
    Needs,
    Option,
    OptionError,
    Options,
    Shape,
    Task,
    Training,
    losses,
    options,
    refuse_other_task,
)

_OBJECTIVES = ("regression", "regression_l1", "huber", "fair", "quantile", *losses.LOG_LINKED)
_TWEEDIE = options.number("a number from 1, below 2", lambda value: 1 <= value < 2)


def _fit(
    training: Training,
    n: int,
    depth: int | None,
    features: float,
    class_weight: Any,
    early_stopping_rounds: int,
    early_stopping_min_delta: float,
    validation_fraction: float,
    **parameters: Any,
) -> BoostedTrees:
    parameters |= {"max_depth": depth or -1, "feature_fraction": features}
    parameters["objective"] = parameters["objective"] or "regression"
    if parameters["bagging_freq"] is None:  # LightGBM's 0 would ignore `bagging_fraction`
        parameters["bagging_freq"] = int(parameters["bagging_fraction"] < 1)
    # LightGBM fails on a sample of no rows.
    parameters["bagging_fraction"] = max(
        parameters["bagging_fraction"], min(1, 4 / len(training.y))
    )
    stopping = None
    if early_stopping_rounds:
        stopping = EarlyStopping(
            validation_fraction, early_stopping_rounds, early_stopping_min_delta, keep_best=True
        )
    return fit_boosted_trees(training, parameters, n, class_weight, stopping)


def _estimate(shape: Shape, n: int, num_leaves: int, **given: Any) -> Estimate:
    rate, patience = given["learning_rate"], given["early_stopping_rounds"]
    return estimates.boosted_trees(shape, n, rate, num_leaves, patience)


def _specialise(task: Task, given: Options, constrained: bool) -> Learner:
    only_for: dict[str, Task] = {"class_weight": "classification", "objective": "regression"}
    refuse_other_task(task, given, LIGHTGBM.options, only_for)
    if given.get("objective") == "quantile" and given.get("alpha", 0) >= 1:
        raise OptionError("alpha", "`alpha` is the quantile, and must be below 1")
    if given.get("objective") in ("regression_l1", "quantile"):
        losses.refuse_monotone(given["objective"], given)
    return LIGHTGBM


LIGHTGBM = Learner(
    name="lightgbm",
    summary="LightGBM's boosted trees, under its own option names",
    options=(
        Option(
            "n",
            options.whole(1, 100_000),
            100,
            "the most rounds",
            ("num_iterations", "n_estimators", "num_boost_round"),
        ),
        Option("learning_rate", options.POSITIVE, 0.1, "how much each tree counts", ("eta",)),
        Option("num_leaves", options.whole(2, MOST_LEAVES), 31, "the most leaves in a tree"),
        Option(
            "depth",
            options.whole(-1) | options.NONE,
            None,
            "the deepest a tree grows",
            ("max_depth",),
        ),
        Option(
            "min_data_in_leaf",
            options.whole(0),
            20,
            "the fewest rows in a leaf",
            ("min_child_samples",),
        ),
        Option(
            "min_sum_hessian_in_leaf",
            options.NOT_NEGATIVE,
            1e-3,
            "the least curvature in a leaf",
            ("min_child_weight",),
        ),
        Option(
            "min_gain_to_split",
            options.NOT_NEGATIVE,
            0.0,
            "the least gain of a split",
            ("min_split_gain",),
        ),
        Option("lambda_l1", options.NOT_NEGATIVE, 0.0, "sets small leaves to zero", ("reg_alpha",)),
        Option("lambda_l2", options.NOT_NEGATIVE, 0.0, "shrinks leaves", ("reg_lambda",)),
        Option("max_delta_step", options.NOT_NEGATIVE, 0.0, "caps a leaf's value; 0 does not"),
        Option("path_smooth", options.NOT_NEGATIVE, 0.0, "draws a leaf towards its parent"),
        Option(
            "features",
            options.SHARE,
            1.0,
            "the share of columns for each tree",
            ("feature_fraction", "colsample_bytree"),
        ),
        Option(
            "feature_fraction_bynode",
            options.SHARE,
            1.0,
            "the share of those for each split",
            ("colsample_bynode",),
        ),
        Option(
            "bagging_fraction",
            options.SHARE,
            1.0,
            "the share of rows for each tree",
            ("subsample",),
        ),
        Option(
            "bagging_freq",
            options.whole(0) | options.NONE,
            None,
            "rounds between draws of rows; by default 1",
            ("subsample_freq",),
        ),
        Option("extra_trees", options.FLAG, False, "try one random threshold for each column"),
        Option("max_bin", options.whole(2, 65_535), 255, "the most bins for a column"),
        Option("min_data_in_bin", options.whole(), 3, "the fewest rows in a bin"),
        Option(
            "objective", options.one_of(*_OBJECTIVES) | options.NONE, None, "the loss in regression"
        ),
        Option("alpha", options.POSITIVE, 0.9, "the quantile, or the width of the huber loss"),
        Option("tweedie_variance_power", _TWEEDIE, 1.5, "1 is like poisson, 2 like gamma"),
        Option(
            "early_stopping_rounds",
            options.whole(0),
            0,
            "stop after this many rounds with no gain, and keep the best",
            ("early_stopping_round", "early_stopping", "n_iter_no_change"),
        ),
        Option("early_stopping_min_delta", options.NOT_NEGATIVE, 0.0, "a smaller gain is none"),
        Option(
            "validation_fraction",
            options.PART,
            0.1,
            "the share of rows that early stopping watches",
        ),
        options.MONOTONE,
        options.CLASS_WEIGHT,
        options.SEED,
    ),
    positional="n",
    modules=MODULES,
    fit=_fit,
    estimate=_estimate,
    needs=Needs(no_gaps=False),
    takes_weights=True,
    specialise=_specialise,
)
