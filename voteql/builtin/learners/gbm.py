"""`gbm`: histogram boosting, with the options and defaults of scikit-learn's."""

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
    Options,
    Shape,
    Task,
    Training,
    losses,
    options,
    refuse_other_task,
)

_OBJECTIVES = {
    "squared_error": "regression",
    "absolute_error": "regression_l1",
    "quantile": "quantile",
    "poisson": "poisson",
    "gamma": "gamma",
}
_ROWS_TO_STOP_EARLY = 10_000


def _fit(training: Training, **given: Any) -> BoostedTrees:
    rows, columns = training.X.shape
    classes = len(training.labels)
    objective = _OBJECTIVES.get(given["loss"], "regression")
    # LightGBM shortens its steps by this factor, and scikit-learn does not.
    stretch = classes / (classes - 1) if classes > 2 else 1.0
    most_leaves = min(given["max_leaf_nodes"] or MOST_LEAVES, rows // given["min_samples_leaf"] + 2)
    parameters = {
        "objective": objective,
        "alpha": given["quantile"] or 0.5,
        "learning_rate": given["learning_rate"] * stretch,
        "num_leaves": most_leaves,
        "max_depth": given["depth"] or -1,
        "min_data_in_leaf": given["min_samples_leaf"],
        "lambda_l2": given["l2_regularization"] * stretch,
        "feature_fraction_bynode": options.share_of(given["features"], columns) / columns,
        "max_bin": given["max_bins"],
        "min_data_in_bin": 1,
        # Sorting is a fifth of a large fit, and 100 rows place a bin well enough.
        "bin_construct_sample_cnt": min(max(25_000, rows // 4), 200_000),
        "poisson_max_delta_step": 1e-12,
        "monotone": given["monotone"],
    }
    stopping = None
    if _stops_early(rows, given):
        stopping = EarlyStopping(
            given["validation_fraction"], given["n_iter_no_change"], given["tol"], keep_best=False
        )
    return fit_boosted_trees(
        training, parameters, given["n"], given["class_weight"], stopping, standardise=True
    )


def _stops_early(rows: int, given: Options) -> bool:
    stops = given["early_stopping"]
    return rows > _ROWS_TO_STOP_EARLY if stops == "auto" else bool(stops)


def _estimate(shape: Shape, **given: Any) -> Estimate:
    patience = given["n_iter_no_change"] if _stops_early(shape.rows, given) else 0
    leaves = given["max_leaf_nodes"] or MOST_LEAVES
    return estimates.boosted_trees(shape, given["n"], given["learning_rate"], leaves, patience)


def _specialise(task: Task, given: Options, constrained: bool) -> Learner:
    losses.check_loss(task, given)
    refuse_other_task(task, given, GBM.options, {"class_weight": "classification"})
    return GBM


GBM = Learner(
    name="gbm",
    summary="gradient-boosted trees on binned features",
    options=(
        Option("n", options.whole(1, 100_000), 100, "the most rounds", ("max_iter",)),
        Option("learning_rate", options.POSITIVE, 0.1, "how much each tree counts"),
        Option(
            "depth",
            options.whole() | options.NONE,
            None,
            "the deepest a tree grows",
            ("max_depth",),
        ),
        Option(
            "max_leaf_nodes",
            options.whole(2, MOST_LEAVES) | options.NONE,
            31,
            "the most leaves in a tree",
        ),
        Option("min_samples_leaf", options.whole(), 20, "the fewest rows in a leaf"),
        Option("l2_regularization", options.NOT_NEGATIVE, 0.0, "shrinks the values of leaves"),
        Option(
            "features",
            options.whole() | options.SHARE,
            1.0,
            "the columns tried at each split",
            ("max_features",),
        ),
        Option("max_bins", options.whole(2, 255), 255, "the most bins for a column"),
        Option(
            "loss",
            options.one_of("log_loss", *_OBJECTIVES) | options.NONE,
            None,
            "by default log loss or squared error",
        ),
        losses.QUANTILE,
        Option(
            "early_stopping",
            options.FLAG | options.one_of("auto"),
            "auto",
            "auto stops above 10,000 rows",
        ),
        Option(
            "validation_fraction",
            options.PART | options.whole(2),
            0.1,
            "the rows that early stopping watches",
        ),
        Option("n_iter_no_change", options.whole(), 10, "stop after this many rounds with no gain"),
        Option("tol", options.NOT_NEGATIVE, 1e-7, "a smaller gain is none"),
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
