"""Decision trees, and the forests that are bags of them."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from voteql.builtin.learners import estimates
from voteql.plugin import (
    Array,
    Estimate,
    Format,
    Learner,
    Needs,
    Option,
    OptionError,
    Options,
    Predictor,
    Recipe,
    Refit,
    Shape,
    Stored,
    Task,
    Training,
    hookimpl,
    limits,
    options,
    parallel_map,
    require,
)


@dataclass(frozen=True)
class FittedTrees(Stored):
    """One tree, or several joined; several predict their mean."""

    forest: Any  # a `Forest`, whose import would load numba
    classifies: bool

    def check(self) -> None:
        widest = limits.CLASSES if self.classifies else 1
        require(self.forest.width <= widest, "its trees have too many outputs")

    def predict(self, X: Array) -> Array:
        means: Array = self.forest.predict(X)
        return means if self.classifies else means[:, 0]

    def first(self, size: int) -> FittedTrees:
        return FittedTrees(self.forest.first(size), self.classifies)

    def add(self, X: Array, out: Array, start: int, stop: int) -> None:
        self.forest.add(X, out, start, stop)


def _join(fits: Sequence[FittedTrees]) -> FittedTrees:
    from voteql.trees import Forest

    return FittedTrees(Forest.join(fit.forest for fit in fits), fits[0].classifies)


def _dump(fitted: FittedTrees) -> dict[str, Any]:
    return {"classifies": fitted.classifies, "arrays": fitted.forest.to_arrays()}


def _load(state: dict[str, Any]) -> FittedTrees:
    from voteql.trees import Forest

    fields = dict(state)
    forest = Forest.from_arrays(fields.pop("arrays"))
    return FittedTrees.restored(fields | {"forest": forest})


def _prepare(
    training: Training,
    *,
    depth: int | None,
    min_samples_leaf: int | float,
    min_samples_split: int | float,
    features: int | float | str | None,
    criterion: str | None,
    splitter: str,
    min_impurity_decrease: float,
    class_weight: Any,
) -> Refit:
    from voteql.trees import TreeGrower, TreeSettings, bin_columns

    n_rows, n_columns = training.X.shape
    n_classes = len(training.labels)
    tries_all = _count_features(features, max(1, n_columns)) >= n_columns
    keep_cells = splitter == "random" and tries_all
    binned = bin_columns(training.X, training.y, parallel_map, keep_cells)
    class_weights = training.class_weights(class_weight)
    impurity: Any = (
        "entropy" if criterion == "log_loss" else criterion or _CRITERIA[training.task][0]
    )

    @cache
    def grower(n_allowed: int) -> TreeGrower:
        settings = TreeSettings(
            criterion=impurity,
            depth=depth,
            min_samples_leaf=_count_rows(min_samples_leaf, n_rows),
            min_samples_split=max(2, _count_rows(min_samples_split, n_rows)),
            features=_count_features(features, max(1, n_allowed)),
            random_thresholds=splitter == "random",
            min_impurity_decrease=min_impurity_decrease,
        )
        return TreeGrower(binned, training.y, n_classes, settings)

    return _TreeRefit(grower, class_weights, n_columns, n_classes > 0)


@dataclass(frozen=True)
class _TreeRefit:
    grower: Callable[[int], Any]  # the `TreeGrower` for trees that may use so many columns
    class_weights: Array | None
    n_columns: int
    classifies: bool

    def __call__(self, weights: Array, seed: int, columns: Array | None) -> FittedTrees:
        return self.batch(weights[None], [seed], [columns])[0]

    def batch(
        self, weights: Array, seeds: Sequence[int], columns: Sequence[Array | None]
    ) -> list[FittedTrees]:
        if self.class_weights is not None:
            weighted = weights * self.class_weights
            # A small sample can hold only classes that count for nothing.
            weights = np.where(weighted.any(axis=1, keepdims=True), weighted, weights)
        grower = self.grower(self.n_columns if columns[0] is None else len(columns[0]))
        trees = grower.grow_batch(weights, seeds, columns)
        return [FittedTrees(tree, self.classifies) for tree in trees]


def _fit(training: Training, **given: Any) -> Predictor:
    weights = np.ones(len(training.y)) if training.weights is None else training.weights
    return _prepare(training, **given)(weights, training.seed, None)


def _estimate(shape: Shape, **given: Any) -> Estimate:
    leaf_rows = _count_rows(given["min_samples_leaf"], shape.rows)
    tried = _count_features(given["features"], max(1, shape.columns))
    return estimates.tree(shape, given["depth"], leaf_rows, tried)


def _count_rows(amount: int | float, n_rows: int) -> int:
    return amount if isinstance(amount, int) else math.ceil(amount * n_rows)


def _count_features(features: int | float | str | None, n_columns: int) -> int:
    if isinstance(features, str):
        features = int(math.sqrt(n_columns) if features == "sqrt" else math.log2(n_columns))
    return n_columns if features is None else options.share_of(features, n_columns)


def _check_task(task: Task, given: Options) -> None:
    criterion = given.get("criterion")
    if criterion not in (None, *_CRITERIA[task]):
        cure = f"write `criterion={_CRITERIA[task][0]}`, or leave it out"
        raise OptionError("criterion", f"`{criterion}` is not a criterion for {task}", cure)
    if task == "regression" and given.get("class_weight") is not None:
        raise OptionError("class_weight", "`class_weight` has no meaning in regression")


_CRITERIA = {"classification": ("gini", "entropy", "log_loss"), "regression": ("squared_error",)}
_DEPTH = Option(
    "depth", options.whole() | options.NONE, None, "the most splits on a path", ("max_depth",)
)
_FEATURES = Option(
    "features",
    options.whole() | options.SHARE | options.one_of("sqrt", "log2") | options.NONE,
    None,
    "how many columns each split chooses among; `1` is one column, `1.0` and `none` are all",
    ("max_features",),
)
_SPLITTER = Option(
    "splitter", options.one_of("best", "random"), "best", "how a column's threshold is chosen"
)
_COMMON_OPTIONS = (
    Option("min_samples_leaf", options.whole() | options.PART, 1, "the fewest rows in a leaf"),
    Option("min_samples_split", options.whole(2) | options.SHARE, 2, "the fewest rows to split"),
    Option(
        "criterion",
        options.one_of(*_CRITERIA["classification"], *_CRITERIA["regression"]),
        None,
        "the impurity that splits reduce; by default gini, or squared_error in regression",
    ),
    Option("min_impurity_decrease", options.NOT_NEGATIVE, 0.0, "the least gain worth a split"),
    options.CLASS_WEIGHT,
    options.SEED,
)


def _tree(name: str, summary: str, depth: int | None, aliases: tuple[str, ...] = ()) -> Learner:
    def specialise(task: Task, given: Options, constrained: bool) -> Learner:
        _check_task(task, given)
        return learner

    learner = Learner(
        name=name,
        summary=summary,
        aliases=aliases,
        options=(replace(_DEPTH, default=depth), _FEATURES, _SPLITTER, *_COMMON_OPTIONS),
        modules=("voteql.trees",),
        fit=_fit,
        estimate=_estimate,
        needs=Needs(no_gaps=False),
        takes_weights=True,
        sees_all_classes=True,
        specialise=specialise,
        prepare=_prepare,
        join=_join,
    )
    return learner


CART = _tree("cart", "a decision tree", None, ("dt",))
STUMP = _tree("stump", "a decision tree of one split", 1)


def _forest_spec(shape: Shape, *, n: int, frac: float, bootstrap: bool, **tree: Any) -> str:
    classifies = shape.task == "classification"
    if tree["features"] == "auto":
        tree["features"] = "sqrt" if classifies else None
    changed = ", ".join(
        f"{option.name}={_spell(tree[option.name])}"
        for option in CART.options
        if tree.get(option.name, option.default) != option.default
    )
    member = f"cart[{changed}]" if changed else "cart"
    bag = f"bag({member}, n={n}, frac={frac!r}, replace={_spell(bootstrap)})"
    return f"{bag} ties first" if classifies else bag


def _spell(value: Any) -> str:
    if not isinstance(value, dict):
        return str(value).lower()
    entries = (f"{_quote(str(label))}: {weight!r}" for label, weight in value.items())
    return "{" + ", ".join(entries) + "}"


def _quote(label: str) -> str:
    escaped = re.sub(r'["\\\x00-\x1f]', lambda found: f"\\u{ord(found[0]):04x}", label)
    return f'"{escaped}"'


def _forest(name: str, summary: str, splitter: str, bootstrap: bool) -> Recipe:
    features = replace(
        _FEATURES,
        kind=_FEATURES.kind | options.one_of("auto"),
        default="auto",
        help=f"{_FEATURES.help}; `auto` is sqrt, or all in regression",
    )
    sizes = options.whole(1, limits.GENERATED_MEMBERS)
    return Recipe(
        name=name,
        summary=summary,
        options=(
            Option("n", sizes, 100, "how many trees", ("n_estimators",)),
            Option("frac", options.SHARE, 1.0, "each tree's share of the rows", ("max_samples",)),
            Option("bootstrap", options.FLAG, bootstrap, "whether rows are drawn with replacement"),
            _DEPTH,
            features,
            *_COMMON_OPTIONS,
        ),
        spec=partial(_forest_spec, splitter=splitter),
    )


RF = _forest("rf", "a random forest", "best", bootstrap=True)
ET = _forest("et", "extra trees: a forest with random thresholds", "random", bootstrap=False)


@hookimpl
def voteql_learners() -> Iterable[Learner | Recipe]:
    return CART, STUMP, RF, ET


@hookimpl
def voteql_formats() -> Iterable[Format]:
    return (Format("trees", FittedTrees, _dump, _load),)
