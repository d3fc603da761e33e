"""XGBoost and CatBoost as VoteQL learners.

Only the options listed here reach them, so a spec cannot name a file, a host or a thread count.
"""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np

from voteql.plugin import (
    Array,
    Format,
    Learner,
    Needs,
    Option,
    OptionError,
    Options,
    Predictor,
    Stored,
    Task,
    Training,
    check_cancelled,
    hookimpl,
    is_array,
    losses,
    mean_and_deviation,
    normalised,
    options,
    refuse_other_task,
    require,
    row_weights,
    spare_threads,
    validation_split,
)

_LARGEST = float(np.finfo(np.float32).max)
_SMALLEST = float(np.finfo(np.float32).tiny)
_QUANTILES = 4_096
_DISTINCT_ENOUGH = 0.999  # in any long column a few neighbours merge, which no bin would notice
_XGBOOST_LOSSES = {
    "squared_error": "reg:squarederror",
    "absolute_error": "reg:absoluteerror",
    "quantile": "reg:quantileerror",
    "poisson": "count:poisson",
    "gamma": "reg:gamma",
    "tweedie": "reg:tweedie",
}
_CATBOOST_LOSSES = {
    "squared_error": "RMSE",
    "absolute_error": "MAE",
    "quantile": "Quantile:alpha={quantile}",
    "poisson": "Poisson",
    "tweedie": "Tweedie:variance_power={power}",
}


@dataclass(frozen=True, kw_only=True)
class BoosterModel(Stored):
    """Both libraries work in single precision: this fits columns and targets into it."""

    model: Any = None  # the library's booster; in a file, its bytes
    offset: float | None  # taken from the target; None in classification
    scale: float = 1.0
    log_link: bool = False
    quantiles: dict[int, Array] = field(default_factory=dict)  # of the columns fitted as ranks

    def check(self) -> None:
        sound = all(is_array(each, None) and len(each) for each in self.quantiles.values())
        require(sound, "its quantiles are not numbers")

    def inputs(self, X: Array) -> Array:
        single: Array = np.clip(X, -_LARGEST, _LARGEST).astype(np.float32)
        for column, quantiles in self.quantiles.items():
            single[:, column] = np.interp(X[:, column], quantiles, np.arange(len(quantiles)))
        return single

    def answers(self, outputs: Array) -> Array:
        outputs = np.asarray(outputs, float)
        if self.offset is not None:
            return outputs * self.scale + self.offset
        return np.column_stack([1 - outputs, outputs]) if outputs.ndim == 1 else normalised(outputs)


class XGBoostTrees(BoosterModel):
    def predict(self, X: Array) -> Array:
        return self.answers(self.model.inplace_predict(self.inputs(X)))


class CatBoostTrees(BoosterModel):
    def predict(self, X: Array) -> Array:
        wanted = "Exponent" if self.log_link else "RawFormulaVal"
        if self.offset is None:
            wanted = "Probability"
        return self.answers(self.model.predict(self.inputs(X), wanted, thread_count=1))


Trees = TypeVar("Trees", bound=BoosterModel)


def _unfitted(cls: type[Trees], training: Training, loss: str) -> Trees:
    quantiles = {}
    for column, cells in enumerate(training.X.T):
        known = np.sort(cells[~np.isnan(cells)])
        values = np.unique(known[:: 1 + len(known) // _QUANTILES])
        single = np.where(abs(values) < _SMALLEST, 0, values.clip(-_LARGEST, _LARGEST))
        if len(np.unique(single.astype(np.float32))) < _DISTINCT_ENOUGH * len(values):
            quantiles[column] = values
    if training.labels:
        return cls(offset=None, quantiles=quantiles)
    mean, deviation = mean_and_deviation(training.y)
    if loss in losses.LOG_LINKED:
        losses.check_positive(training.y, loss)
        # CatBoost starts from a mean of 1, and cannot get far from it.
        return cls(offset=0.0, scale=float(mean), log_link=True, quantiles=quantiles)
    # Dividing by a power of two rounds nothing.
    scale = math.ldexp(1, math.frexp(deviation)[1] - 1)
    return cls(offset=float(np.median(training.y)), scale=scale, quantiles=quantiles)


def _tables(
    training: Training, trees: BoosterModel, given: dict[str, Any], table: Callable[..., Any]
) -> list[Any]:
    """The rows to train on, then any to watch. Takes its options from `given`."""
    weights = row_weights(training, given.pop("class_weight"))
    if monotone := given.pop("monotone"):
        given["monotone_constraints"] = f"({','.join(map(str, training.directions(monotone)))})"
    share = given.pop("validation_fraction")
    split = validation_split(training, share) if given["early_stopping_rounds"] else None
    if not split:
        given["early_stopping_rounds"] = None
    X, y = trees.inputs(training.X), training.y
    if trees.offset is not None:
        y = (y - trees.offset) / trees.scale
    parts: Iterable[Any] = split or [slice(None)]
    return [table(X[at], y[at], weight=None if weights is None else weights[at]) for at in parts]


def _fit_xgboost(
    training: Training, n: int, loss: str | None, quantile: float | None, **given: Any
) -> Predictor:
    import xgboost

    class Interrupt(xgboost.callback.TrainingCallback):
        def after_iteration(self, *_: Any, **__: Any) -> bool:
            check_cancelled()
            return False

    loss = loss or "squared_error"
    trees = _unfitted(XGBoostTrees, training, loss)
    if loss == "squared_error":  # where these two are in the target's units
        given["reg_alpha"] /= trees.scale
        given["gamma"] = given["gamma"] / trees.scale / trees.scale
    tables = _tables(
        training,
        trees,
        given,
        lambda *rows, weight: xgboost.DMatrix(*rows, weight=weight, nthread=1),
    )
    patience, classes = given.pop("early_stopping_rounds"), len(training.labels)
    if classes > 2:
        given |= {"objective": "multi:softprob", "num_class": classes}
    elif classes:
        given["objective"] = "binary:logistic"
    else:
        given |= {"objective": _XGBOOST_LOSSES[loss], "quantile_alpha": quantile}
    given["max_depth"], given["colsample_bytree"] = given.pop("depth"), given.pop("features")
    booster = xgboost.train(
        # One thread, because its sums are grouped by thread.
        given | {"nthread": 1, "seed": training.seed, "verbosity": 0},
        tables[0],
        n,
        evals=[(table, "watched") for table in tables[1:]],
        early_stopping_rounds=patience,
        verbose_eval=False,
        callbacks=[Interrupt()],
    )
    return replace(trees, model=booster[: booster.best_iteration + 1] if patience else booster)


class _UntilCancelled:
    failure: Exception | None = None

    def after_iteration(self, info: Any) -> bool:
        try:
            check_cancelled()
        except Exception as failure:  # CatBoost would hide it in an error of its own
            self.failure = failure
        return self.failure is None


def _fit_catboost(
    training: Training,
    n: int,
    features: float,
    loss: str | None,
    quantile: float | None,
    tweedie_variance_power: float,
    **given: Any,
) -> Predictor:
    import catboost

    loss = loss or "squared_error"
    trees = _unfitted(CatBoostTrees, training, loss)
    tables = _tables(
        training,
        trees,
        given,
        lambda *rows, weight: catboost.Pool(*rows, weight=weight, thread_count=1),
    )
    if training.labels:
        objective = "Logloss" if len(training.labels) == 2 else "MultiClass"
    else:
        objective = _CATBOOST_LOSSES[loss].format(quantile=quantile, power=tweedie_variance_power)
    given |= {
        "loss_function": objective,
        "iterations": n,
        "rsm": features,
        "random_seed": training.seed,
        "allow_writing_files": False,
        "logging_level": "Silent",
    }
    watcher = _UntilCancelled()
    with spare_threads() as threads:
        chosen = {name: value for name, value in given.items() if value is not None}
        booster = catboost.CatBoost(chosen | {"thread_count": threads})
        booster.fit(tables[0], eval_set=tables[1:] or None, callbacks=[watcher])
    if watcher.failure:
        raise watcher.failure
    return replace(trees, model=booster)


def _missing(library: str) -> tuple[str, str]:
    return f"`{library}` is not installed", f'run `pip install "voteql-boosters[{library}]"`'


def _learner(name: str, summary: str, fit: Callable[..., Predictor], *own: Option) -> Learner:
    def specialise(task: Task, given: Options, constrained: bool) -> Learner:
        if not find_spec(name):
            raise OptionError(None, *_missing(name))
        losses.check_loss(task, given)
        refuse_other_task(task, given, learner.options, {"class_weight": "classification"})
        return learner

    learner = Learner(
        name=name,
        summary=summary,
        options=(
            *own,
            replace(losses.QUANTILE, later=True),
            Option(
                "tweedie_variance_power", _POWER, 1.5, "1 is like poisson, 2 like gamma", later=True
            ),
            Option("early_stopping_rounds", options.whole(0), 0, "idle rounds before stopping"),
            Option("validation_fraction", options.PART, 0.1, "the rows that stopping watches"),
            options.MONOTONE,
            options.CLASS_WEIGHT,
            options.SEED,
        ),
        positional="n",
        modules=(name,),
        fit=fit,
        needs=Needs(no_gaps=False),
        takes_weights=True,
        specialise=specialise,
    )
    return learner


def _loss(names: Iterable[str], alias: str) -> Option:
    kind = options.one_of("log_loss", *names) | options.NONE
    return Option("loss", kind, None, "by default log loss or squared error", (alias,), later=True)


_POWER = options.number("a number between 1 and 2", lambda value: 1 < value < 2)
_ROUNDS = Option("n", options.whole(1, 100_000), 100, "the most rounds", ("n_estimators",))
_DEPTH = Option("depth", options.whole(1, 16), 6, "the deepest a tree grows", ("max_depth",))
_FEATURES = Option("features", options.SHARE, 1.0, "the share of columns", ("colsample_bytree",))
_RATE = Option("learning_rate", options.POSITIVE, 0.3, "how much each tree counts", ("eta",))
XGBOOST = _learner(
    "xgboost",
    "XGBoost's boosted trees",
    _fit_xgboost,
    _ROUNDS,
    replace(_DEPTH, kind=options.whole(1, 64)),
    _FEATURES,
    _RATE,
    Option("subsample", options.SHARE, 1.0, "the share of rows for each tree"),
    Option("min_child_weight", options.NOT_NEGATIVE, 1.0, "the least curvature in a leaf"),
    Option("gamma", options.NOT_NEGATIVE, 0.0, "the least gain of a split", ("min_split_loss",)),
    Option("reg_alpha", options.NOT_NEGATIVE, 0.0, "sets small leaves to zero", ("alpha",)),
    Option("reg_lambda", options.NOT_NEGATIVE, 1.0, "shrinks leaves", ("lambda",)),
    Option("max_bin", options.whole(2, 65_535), 256, "the most bins for a column"),
    _loss(_XGBOOST_LOSSES, "objective"),
)
CATBOOST = _learner(
    "catboost",
    "CatBoost's boosted symmetric trees",
    _fit_catboost,
    replace(_ROUNDS, default=1000, aliases=("iterations", "n_estimators")),
    _DEPTH,
    replace(_FEATURES, aliases=("rsm",)),
    replace(_RATE, kind=options.SHARE | options.NONE, default=None),
    Option("l2_leaf_reg", options.NOT_NEGATIVE | options.NONE, None, "shrinks leaves"),
    Option("random_strength", options.NOT_NEGATIVE, 1.0, "noise in the choice of splits"),
    Option("border_count", options.whole(1, 65_535), 254, "the most thresholds for a column"),
    _loss(_CATBOOST_LOSSES, "loss_function"),
)


def _native(
    library: str,
    cls: type[BoosterModel],
    dump: Callable[[Any], bytes],
    load: Callable[[bytes], Any],
) -> Format:
    def restore(state: Any) -> Any:
        if not find_spec(library):
            raise ValueError(": ".join(_missing(library)))
        try:
            stored = cls.restored(state)
            require(isinstance(stored.model, bytes), "it has no trees")
            return replace(stored, model=load(stored.model))
        except Exception as failure:  # each library has errors of its own
            raise ValueError(f"the stored {library} model is unsound") from failure

    return Format(library, cls, lambda it: it.state() | {"model": dump(it.model)}, restore)


def _load_xgboost(model: bytes) -> Any:
    import xgboost

    learner = json.loads(model)["learner"]
    shape, trees = learner["learner_model_param"], learner["gradient_booster"]["model"]
    # XGBoost follows these numbers without checking them.
    sound = all(0 <= output < max(1, int(shape["num_class"])) for output in trees["tree_info"])
    for tree in trees["trees"]:
        links = zip(
            tree["left_children"], tree["right_children"], tree["split_indices"], strict=True
        )
        sound &= not any(tree["split_type"]) and all(
            left == -1
            or (
                node < left == right - 1 < len(tree["parents"]) - 1
                and 0 <= column < int(shape["num_feature"])
            )
            for node, (left, right, column) in enumerate(links)
        )
    if not sound:
        raise ValueError("a tree points outside itself")
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(model))


def _load_catboost(model: bytes) -> Any:
    import catboost

    return catboost.CatBoost().load_model(blob=model)


@hookimpl
def voteql_learners() -> Iterable[Learner]:
    return XGBOOST, CATBOOST


@hookimpl
def voteql_formats() -> Iterable[Format]:
    return (
        _native("xgboost", XGBoostTrees, lambda it: bytes(it.save_raw("json")), _load_xgboost),
        _native("catboost", CatBoostTrees, lambda it: it._serialize_model(), _load_catboost),
    )
