"""Checks or rebuilds the state that scikit-learn's compiled code uses without bounds checks.

The rest of prediction, liblinear's models included, is numpy, which raises on bad state.
"""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble._gb import BaseGradientBoosting
from sklearn.ensemble._hist_gradient_boosting.binning import _BinMapper
from sklearn.ensemble._hist_gradient_boosting.gradient_boosting import BaseHistGradientBoosting
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
from sklearn.neighbors._base import NeighborsBase
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm._base import BaseLibSVM
from sklearn.tree import BaseDecisionTree, DecisionTreeRegressor
from sklearn.tree._tree import TREE_LEAF, Tree

from voteql import limits
from voteql.stored import require

# Numbers that prediction allocates by, with no array in the file to vouch for them.
_LARGEST = {
    "n_features_in_": 2**24,
    "n_neighbors": 2**20,
    "n_classes_": limits.CLASSES,
    "n_outputs_": limits.CLASSES,
    "n_trees_per_iteration_": limits.CLASSES,
}
_LABEL_BYTES = 2**28
_CLASS_DEFAULTS = ("positive",)
_METRIC_PARAMETERS = {"p", "w", "V", "VI"}


def make_sound(owner: Any) -> None:
    """Check one scikit-learn object. Those inside it must have been checked first."""
    _check_attributes(owner)
    # Progress lines would land among the predictions on standard output.
    if getattr(owner, "verbose", False):
        owner.verbose = False
    for kind, check in _CHECKS:
        if isinstance(owner, kind):
            check(owner)


def _check_attributes(owner: Any) -> None:
    for name, value in vars(owner).items():
        replaces = hasattr(type(owner), name) and name not in _CLASS_DEFAULTS
        require(not replaces, f"an estimator replaces its class's `{name}`")
        if name in _LARGEST and value is not None:
            require(np.max(value) <= _LARGEST[name], f"an estimator's `{name}` is too large")


def _n_columns(estimator: Any) -> int:
    """The width that scikit-learn holds X to. Without the attribute, it would accept any."""
    n_columns = getattr(estimator, "n_features_in_", None)
    require(isinstance(n_columns, Integral), "an estimator does not say how many columns it reads")
    return int(estimator.n_features_in_)


def _check_splits(
    is_split: NDArray[np.bool_],
    left: NDArray[Any],
    right: NDArray[Any],
    column: NDArray[Any],
    n_columns: int,
) -> None:
    require(is_split.ndim == 1 and len(is_split) > 0, "a tree has no nodes")
    splits = np.flatnonzero(is_split)
    for child in (left[splits], right[splits]):
        is_later = (child > splits) & (child < len(is_split))
        require(is_later.all(), "a tree's node points backwards or outside the tree")
    exists = (column[splits] >= 0) & (column[splits] < n_columns)
    require(exists.all(), "a tree reads a column that is not there")


def _check_tree(estimator: Any) -> None:
    if not hasattr(estimator, "tree_"):
        return
    tree = estimator.tree_
    require(type(tree) is Tree and tree.node_count == tree.capacity > 0, "a tree has no nodes")
    require(tree.max_n_classes > 0, "a tree has no values")
    left, right = tree.children_left, tree.children_right
    _check_splits(left != TREE_LEAF, left, right, tree.feature, _n_columns(estimator))


def _check_gradient_boosting(booster: Any) -> None:
    if not hasattr(booster, "estimators_"):
        return
    stages = booster.estimators_
    require(
        isinstance(stages, np.ndarray)
        and stages.ndim == 2
        and stages.size > 0
        and all(type(each) is DecisionTreeRegressor for each in stages.flat)
        and all(hasattr(each, "tree_") for each in stages.flat),
        "gradient boosting's stages are not fitted trees",
    )
    n_columns = _n_columns(booster)
    require(
        all(_n_columns(each) == n_columns for each in stages.flat),
        "gradient boosting's trees read different columns",
    )
    require(
        type(booster.init_) in (str, DummyClassifier, DummyRegressor),
        "gradient boosting starts from another model",
    )
    # Each stage adds its trees to the columns of this array.
    start = booster._raw_predict_init(np.zeros((2, n_columns), np.float32))
    require(start.shape == (2, stages.shape[1]), "gradient boosting has too many trees in a stage")


def _check_histogram_boosting(booster: Any) -> None:
    if not hasattr(booster, "_predictors"):
        return
    categories = "histogram boosting has `categorical_features`"
    require(booster._preprocessor is None and type(booster._bin_mapper) is _BinMapper, categories)
    require(np.flatnonzero(booster._bin_mapper.is_categorical_).size == 0, categories)
    require(not hasattr(booster, "_in_fit"), "histogram boosting is half fitted")
    for stage in booster._predictors:
        for predictor in stage:
            require(type(predictor) is TreePredictor, "histogram boosting's stages are not trees")
            nodes = predictor.nodes
            require(not nodes["is_categorical"].any(), categories)
            links = nodes["left"], nodes["right"], nodes["feature_idx"]
            _check_splits(nodes["is_leaf"] == 0, *links, _n_columns(booster))


def _check_libsvm(svm: Any) -> None:
    if not hasattr(svm, "support_"):
        return
    require(svm._sparse is False, "a support vector machine was fitted on sparse rows")
    require(
        type(svm.kernel) is str and svm.kernel in ("linear", "poly", "rbf", "sigmoid"),
        "a support vector machine has a kernel of its own",
    )
    counts, n_vectors = svm._n_support, len(svm.support_)
    n_classes = len(counts) if is_classifier(svm) else 2
    n_pairs = n_classes * (n_classes - 1) // 2
    require(
        n_classes >= 2
        and counts.shape == (n_classes,)
        and counts.min() >= 0
        and (counts.sum(dtype=np.int64) == n_vectors or not is_classifier(svm))
        and svm.support_.shape == (n_vectors,)
        and (n_vectors == 0 or svm.support_vectors_.shape == (n_vectors, _n_columns(svm)))
        and len(svm.support_vectors_) == n_vectors
        and svm._dual_coef_.shape == (n_classes - 1, n_vectors)
        and svm._intercept_.shape == (n_pairs,)
        and svm._probA.shape == svm._probB.shape
        and svm._probA.shape in ((0,), (n_pairs,)),
        "a support vector machine's arrays do not fit together",
    )


def _refit_neighbours(estimator: Any) -> None:
    """Fitting only indexes the rows, so it is cheaper to trust than a stored KD or ball tree."""
    require(
        set(estimator.metric_params or ()) <= _METRIC_PARAMETERS,
        "a neighbour search has unknown `metric_params`",
    )
    fresh = type(estimator)(**estimator.get_params(deep=False))
    if hasattr(estimator, "_fit_X"):
        y = getattr(estimator, "_y", None)
        if is_classifier(estimator):
            label_bytes = estimator._y.size * estimator.classes_[:1].nbytes
            require(label_bytes <= _LABEL_BYTES, "a neighbour search's labels are too long")
            y = estimator.classes_[y]
        fresh.fit(estimator._fit_X, y)
    if hasattr(estimator, "feature_names_in_"):
        fresh.feature_names_in_ = estimator.feature_names_in_
    estimator.__dict__ = vars(fresh)


def _check_one_hot(encoder: OneHotEncoder) -> None:
    """Its output is a sparse matrix, whose column numbers compiled code trusts."""
    if not hasattr(encoder, "categories_"):
        return  # the unfitted one that a ColumnTransformer keeps
    widths = [len(categories) for categories in encoder.categories_]
    if encoder._infrequent_enabled:
        for at, grouped in enumerate(encoder._default_to_infrequent_mappings):
            if grouped is not None:
                require(grouped.min() >= 0, "an encoder groups its categories wrongly")
                widths[at] = int(grouped.max()) + 1
    dropped = encoder._drop_idx_after_grouping
    for at, index in enumerate(() if dropped is None else dropped):
        if index is not None:
            require(0 <= index < widths[at], "an encoder drops an unknown category")
            widths[at] -= 1
    require(encoder._n_features_outs == widths, "an encoder's widths do not match its categories")


_CHECKS = (
    (OneHotEncoder, _check_one_hot),
    (BaseDecisionTree, _check_tree),
    (BaseGradientBoosting, _check_gradient_boosting),
    (BaseHistGradientBoosting, _check_histogram_boosting),
    (BaseLibSVM, _check_libsvm),
    (NeighborsBase, _refit_neighbours),
)
