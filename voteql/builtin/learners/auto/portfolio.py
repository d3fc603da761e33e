"""The members of `auto`, as VoteQL."""

from dataclasses import dataclass, replace

from voteql.builtin.learners.auto.aim import Aim
from voteql.plugin import Shape

_TINY_ROWS = 500
_SMALL_ROWS = 2_500
# An SVM compares classes in pairs, so more classes let it take more rows.
_SMALL_ROWS_PER_CLASS = 1_250
_MEDIUM_ROWS = 50_000
_BOOSTED_CLASSES = 30


@dataclass(frozen=True)
class Portfolio:
    members: dict[str, str]  # by name
    folds: int | None = None  # by default an evaluation's own, which saves fits
    calibrated: bool = True  # an average is less sure than it should be, which a temperature mends


_TINY_CLASSIFICATION = Portfolio(
    {
        "linear": "lr",
        "gaussian": "pca[50] | lda[shrinkage=0.05]",
        "kernel": "quantile | calibrate(svm[C=3], cv=3)",
        "net": "select[100] | mlp[layers=32, alpha=3, solver=lbfgs, max_iter=60]",
        "smooth": "select[100] | mlp[layers=16, activation=tanh, alpha=1, solver=lbfgs, "
        "max_iter=100]",
        "extra": "et[n=100, features=0.5]",
        "forest": "rf[n=100, features=0.33, min_samples_leaf=2]",
        "shallow": "lightgbm[n=120, learning_rate=0.08, num_leaves=4, min_data_in_leaf=5, "
        "features=0.5, lambda_l2=2, max_bin=63]",
        "jittery": "lightgbm[n=150, learning_rate=0.1, num_leaves=8, min_data_in_leaf=3, "
        "extra_trees, lambda_l2=2, max_bin=63]",
    },
    calibrated=False,
)

_SMALL_CLASSIFICATION = Portfolio(
    {
        "linear": "lr",
        "kernel": "calibrate(svm[C=5], cv=3)",
        "layered": "stack(svm[C=5] -> lr[C=10], cv=3)",
        "net": "select[100] | mlp[layers=48, alpha=6, solver=lbfgs, max_iter=60]",
        "smooth": "select[100] | mlp[layers=24, activation=tanh, alpha=1, solver=lbfgs, "
        "max_iter=80]",
        "extra": "et[n=80, features=0.5]",
        "forest": "rf[n=80, features=0.33, min_samples_leaf=2]",
        "boosted": "lightgbm[n=1000, early_stopping_rounds=25, learning_rate=0.08, "
        "num_leaves=12, min_data_in_leaf=10, features=0.5, lambda_l2=1, max_bin=63]",
        "jittery": "lightgbm[n=1000, early_stopping_rounds=25, learning_rate=0.1, "
        "num_leaves=8, min_data_in_leaf=3, extra_trees, lambda_l2=2, max_bin=63]",
    }
)

_SMALL_REGRESSION = Portfolio(
    {
        "linear": "ridge",
        "kernel": "svm[C=3, epsilon=0.2]",
        "net": "select[100] | mlp[layers=(32, 16), alpha=4, solver=lbfgs, max_iter=100]",
        "smooth": "select[100] | mlp[layers=16, activation=tanh, alpha=1, solver=lbfgs, "
        "max_iter=100]",
        "extra": "et[n=80, features=0.7]",
        "forest": "rf[n=80, features=0.33, min_samples_leaf=2]",
        "shallow": "lightgbm[n=300, learning_rate=0.06, num_leaves=4, min_data_in_leaf=5, "
        "features=0.5, lambda_l2=2, max_bin=63]",
        "boosted": "lightgbm[n=2000, early_stopping_rounds=40, learning_rate=0.08, "
        "num_leaves=12, min_data_in_leaf=5, features=0.5, bagging_fraction=0.8, lambda_l2=1]",
        "jittery": "lightgbm[n=2000, early_stopping_rounds=40, learning_rate=0.1, "
        "num_leaves=8, min_data_in_leaf=3, extra_trees, lambda_l2=2, max_bin=63]",
    },
    calibrated=False,
)

_MEDIUM = Portfolio(
    {
        "deep": "lightgbm[n=3000, early_stopping_rounds=100, validation_fraction=0.08, "
        "learning_rate=0.04, num_leaves=48, min_data_in_leaf=10, "
        "feature_fraction_bynode=0.5, lambda_l2=3, max_bin=511]",
        "shallow": "lightgbm[n=3000, early_stopping_rounds=40, learning_rate=0.12, "
        "num_leaves=6, min_data_in_leaf=5, features=0.5, lambda_l2=2, max_bin=1023]",
        "jittery": "lightgbm[n=3000, early_stopping_rounds=40, learning_rate=0.1, "
        "num_leaves=24, min_data_in_leaf=5, extra_trees, lambda_l2=1]",
        "extra": "et[n=40, features=0.9]",
        "forest": "rf[n=60, features=0.33, min_samples_leaf=3]",
        "linear": "lr",
        "net": "select[100] | mlp[layers=(32, 16), alpha=4, solver=lbfgs, max_iter=100]",
    },
    folds=3,
)

_LARGE = Portfolio(
    {
        "deep": "lightgbm[n=1500, early_stopping_rounds=30, validation_fraction=0.05, "
        "learning_rate=0.08, num_leaves=127, features=0.7, lambda_l2=5]",
        "shallow": "lightgbm[n=1000, early_stopping_rounds=30, validation_fraction=0.05, "
        "learning_rate=0.15, num_leaves=16, features=0.5, lambda_l2=5]",
        "linear": "lr",
        "net": "mlp[layers=(64, 32), learning_rate_init=0.003, batch_size=512, max_iter=15]",
    },
    folds=2,
)

_MANY_CLASSES = Portfolio(
    {
        "linear": "lr",
        "net": "mlp[layers=128, alpha=0.01, learning_rate_init=0.005, max_iter=40]",
        "extra": "et[n=60, features=0.33]",
    },
    folds=3,
)


def portfolio_for(shape: Shape, aim: Aim) -> Portfolio:
    portfolio = _by_shape(shape)
    if shape.task == "classification":
        return portfolio
    members = {name: _aimed(model, aim) for name, model in portfolio.members.items()}
    return replace(portfolio, members=members, calibrated=False)


def _aimed(model: str, aim: Aim) -> str:
    learner = model.split(" | ")[-1].partition("[")[0]
    if learner == "lightgbm" and aim.objective:
        model = model.replace("lightgbm[", f"lightgbm[objective={aim.objective}, ")
    # Trees cannot run far from the targets that they saw.
    bound = None if learner in ("lightgbm", "rf", "et") else "clip_target"
    return " | ".join(filter(None, [bound, aim.units, model]))


def _by_shape(shape: Shape) -> Portfolio:
    if shape.n_classes > _BOOSTED_CLASSES:
        return _MANY_CLASSES
    if shape.timed:
        return _for_later_rows(shape)
    if shape.task == "regression":
        if shape.rows <= _SMALL_ROWS:
            return _SMALL_REGRESSION
    elif shape.rows <= _TINY_ROWS and not shape.weighted:  # `lda` takes no weights
        return _TINY_CLASSIFICATION
    elif shape.rows <= _SMALL_ROWS_PER_CLASS * shape.n_classes:
        return _SMALL_CLASSIFICATION
    return _MEDIUM if shape.rows <= _MEDIUM_ROWS else _LARGE


def _for_later_rows(shape: Shape) -> Portfolio:
    """Rounds are fixed, as early stopping would hold out the latest rows, which matter most.

    Networks and SVMs are left out: how they did in one period says little about the next.
    """
    leaves = min(128, max(8, round(shape.rows**0.5 / 4)))
    members = {
        "linear": "lr" if shape.n_classes else "ridge",
        "shallow": f"lightgbm[n=300, learning_rate=0.06, num_leaves={leaves // 2}, "
        "min_data_in_leaf=5, features=0.5, lambda_l2=2, max_bin=63]",
        "boosted": f"lightgbm[n=150, learning_rate=0.08, num_leaves={leaves * 2}, "
        "min_data_in_leaf=10, features=0.5, lambda_l2=1]",
        "jittery": f"lightgbm[n=200, learning_rate=0.1, num_leaves={leaves}, "
        "min_data_in_leaf=3, extra_trees, lambda_l2=2, max_bin=63]",
    }
    if shape.rows <= _MEDIUM_ROWS:
        members["extra"] = "et[n=60, features=0.7]"
        members["forest"] = "rf[n=60, features=0.33, min_samples_leaf=2]"
    return Portfolio(members)
