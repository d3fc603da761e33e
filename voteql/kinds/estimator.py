"""An estimator from `models=`: cloned and fitted in each fold, or frozen and used as it is."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from voteql.core.decision import Decision, highest
from voteql.core.votes import Array, Gives, Task
from voteql.data.frame import Frame
from voteql.data.own_columns import Container, assembled
from voteql.data.schema import Schema, find_name
from voteql.digests import salted
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import RowSet
from voteql.errors import Span, mistake
from voteql.kinds.common.alignment import aligned, fit_places, places_of
from voteql.kinds.common.context import Context
from voteql.kinds.common.fitted import Fitted
from voteql.kinds.common.node import FitCount, Node
from voteql.kinds.common.pipe import FittedPipe, Steps, prepare, step_facts, transformed
from voteql.kinds.learner import FittedLearner
from voteql.plugin.formats import Format
from voteql.plugin.wrapper import estimator_gives
from voteql.stored import require

# Nothing says when an estimator's code has changed, so this "column" is new in every run.
UNCACHED = "\0models"


def is_frozen(estimator: Any) -> bool:
    return type(estimator).__name__ == "FrozenEstimator"


def task_of(estimator: Any) -> Task | None:
    from sklearn.base import is_classifier, is_regressor

    if not hasattr(estimator, "__sklearn_tags__"):
        return None
    if is_classifier(estimator):
        return "classification"
    return "regression" if is_regressor(estimator) else None


def known_columns(estimator: Any) -> tuple[str, ...] | None:
    """Those that a frozen estimator was fitted on, if they had names."""
    names = getattr(estimator, "feature_names_in_", None) if is_frozen(estimator) else None
    return None if names is None else tuple(map(str, names))


def estimator_node(name: str, context: Context, steps: Steps | None, seed: int, span: Span) -> Node:
    """With `steps`, it gets their output in place of the user's own columns."""
    from voteql.data.guests import offered_columns

    estimator = context.guests.estimators[name]
    if task := task_of(estimator):
        context.check_task(f"`{name}`", (task,), span)
    frozen, schema = is_frozen(estimator), context.schema
    columns = known_columns(estimator) or (offered_columns(schema) if schema else ())
    container = schema.container if schema else "numpy"
    if frozen:
        steps = None
        fit_places(name, getattr(estimator, "classes_", ()), context, span)
        if not known_columns(estimator):
            container = "numpy"
            _check_width(name, getattr(estimator, "n_features_in_", None), columns, schema)
        elif container == "numpy":
            container = "pandas"
    return EstimatorNode(
        name=name,
        estimator=estimator,
        reads=tuple(columns) if steps is None else (),
        container=container,
        steps=steps,
        seed=seed,
        gives=estimator_gives(estimator, context.task),
    )


def _check_width(name: str, width: int | None, columns: Any, schema: Schema | None) -> None:
    if schema and width not in (None, len(columns)):
        message = f"`{name}` was fitted on {width} unnamed columns, and here are {len(columns)}"
        raise mistake(message, "name its columns in `features`, or fit it on a data frame")


@dataclass(frozen=True, eq=False, kw_only=True)
class EstimatorNode(Node):
    tag = "Estimator"

    name: str
    estimator: Any = field(compare=False)
    reads: tuple[str, ...]  # the user's own columns; none if it reads the output of `steps`
    container: Container = field(compare=False)
    steps: Steps | None
    seed: int

    @property
    def rejects(self) -> bool:
        return False

    @cached_property
    def learns(self) -> bool:
        return not is_frozen(self.estimator)

    @cached_property
    def reads_features(self) -> bool:
        return self.steps is not None

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return (UNCACHED,)

    @cached_property
    def unweighted_learners(self) -> tuple[Node, ...]:
        return (self,) if self.learns and not _weight_parameter(self.estimator) else ()

    @cached_property
    def fits(self) -> FitCount:
        return FitCount(int(self.learns), int(self.learns))

    def facts(self) -> list[str]:
        if not self.learns:
            return ["fitted already"]
        return step_facts(self.steps) if self.steps is not None else ["on your own columns"]

    def _own_fit(self, builder: JobBuilder, train: RowSet) -> Job:
        if not self.learns:
            return builder.add("lazy", self, _as_it_is, self, train.source.job)
        frame = prepare(builder, self.steps, train).frame
        job = builder.add("fit", self, _fit, self, salted(self.seed, builder.salt), frame)
        builder.fits[job] = self, len(train)
        return job

    def decision_job(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        frame = transformed(builder, self.steps, train, test)
        return builder.add("predict", self, _decide, self._own_fit(builder, train), frame)

    def fit(self, builder: JobBuilder, train: RowSet) -> Job:
        steps = prepare(builder, self.steps, train).steps
        return builder.add("light", self, FittedPipe.of, steps, self._own_fit(builder, train))


def _weight_parameter(estimator: Any) -> str | None:
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{inner}" if (inner := _weight_parameter(last)) else None
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _fit(node: EstimatorNode, seed: int, frame: Frame) -> Fitted:
    from sklearn.base import clone

    y = frame.y
    if frame.labels:
        if len(present := np.unique(y)) == 1:
            return FittedLearner(None, node.gives, len(frame.labels), present)
        y = _as_users_have(frame.labels)[y]
    estimator = clone(node.estimator)
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, seed))
    weights = {} if frame.weights is None else {str(_weight_parameter(estimator)): frame.weights}
    estimator.fit(_inputs(node.reads, node.container, frame), y, **weights)
    return _as_it_is(replace(node, estimator=estimator), frame)


def _as_users_have(labels: tuple[str, ...]) -> Array:
    """So that an option such as `class_weight={1: 5}` finds its class."""
    if set(labels) <= {"True", "False", "true", "false"}:
        return np.array([label.lower() == "true" for label in labels])
    with suppress(ValueError, OverflowError):
        if all(str(int(label)) == label for label in labels):
            return np.array(labels).astype(np.int64)
    return np.array(labels, dtype=object)


def _as_it_is(node: EstimatorNode, frame: Frame) -> Fitted:
    estimator = node.estimator.estimator if is_frozen(node.estimator) else node.estimator
    places = places_of(estimator.classes_ if frame.labels else (), frame.labels)
    arguments = node.reads, node.container, node.gives, places, len(frame.labels)
    return FittedOwnEstimator(estimator, *arguments)


def _inputs(columns: tuple[str, ...], container: Container, frame: Frame) -> Any:
    if not columns:
        return frame.X.copy()
    own = frame.table.own
    return assembled({it: own[find_name(it, own) or it] for it in columns}, frame.rows, container)


def _decide(model: Fitted, frame: Frame) -> Decision:
    return model.decide(frame)


@dataclass(frozen=True)
class FittedOwnEstimator(Fitted):
    estimator: Any
    columns: tuple[str, ...]
    container: Container
    gives: Gives
    places: Array  # of its classes among the table's
    n_classes: int

    def decide(self, frame: Frame) -> Decision:
        X, estimator = _inputs(self.columns, self.container, frame), self.estimator
        if self.gives == "values":
            return Decision.of(_finite(estimator.predict(X)).reshape(len(frame)))
        if self.gives == "probabilities":
            scores = _finite(estimator.predict_proba(X))
            decision = Decision.of(highest(scores), scores)
        else:
            index = {label: at for at, label in enumerate(estimator.classes_)}
            decision = Decision.of(np.array([index[label] for label in estimator.predict(X)]))
        if self.gives == "margins":
            scores = _finite(estimator.decision_function(X))
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
            decision = replace(decision, scores=scores)
        return aligned(decision, self.places, self.n_classes, self.gives)

    def check_against(self, schema: Schema) -> None:
        super().check_against(schema)
        known = all(find_name(name, dict(schema.own)) for name in self.columns)
        require(known and hasattr(self.estimator, "predict"), "an estimator is unsound")


def _finite(output: Any) -> Array:
    numbers = np.asarray(output, dtype=float)
    if not np.isfinite(numbers).all():
        raise ValueError("it gave numbers that are not finite")
    return numbers


FORMATS = (Format.of("own_estimator", FittedOwnEstimator),)
