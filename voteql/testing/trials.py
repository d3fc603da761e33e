"""One definition, in a small model, on a small table."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from voteql.api.inputs import read_problem
from voteql.core.decision import Decision
from voteql.core.votes import Array
from voteql.data.frame import Frame
from voteql.engine.calls import warnings_as_notes
from voteql.engine.job_builder import build_and_run
from voteql.kinds.common.fitted import Fitted
from voteql.kinds.common.node import Node
from voteql.kinds.target_step import column_option
from voteql.plugin import definitions
from voteql.plugin.metric import Metric
from voteql.plugin.training import Feature
from voteql.threads import Budget, working

_ROWS, _TRAINING_ROWS = 150, 120
_REMARK = "about {:.0f} wide, {:.1f} high and {:.1f} deep"


class Trial:
    def __init__(self, definition: Any, model: str | None, classes: int) -> None:
        self.definition, self.classes = definition, classes
        self.model = model or _plainest_model(definition)
        self.settings = f"target y\ntask {'classification' if classes else 'regression'}\n"

    def __str__(self) -> str:
        return f"`{self.model}` " + (
            f"on {self.classes} classes" if self.classes else "in regression"
        )

    @cached_property
    def table(self) -> pl.DataFrame:
        """Columns `x0` to `x3` need no preparation, and `y` is noisy, so that models disagree.

        A step that reads text also gets `remark`.
        """
        random = np.random.default_rng(self.classes)
        X = random.uniform(0.1, 3, (_ROWS, 4))
        y: Array = X[:, 0] - X[:, 1] + X[:, 2] ** 2 / 3 + random.normal(0, 0.7, _ROWS)
        if isinstance(self.definition, definitions.TargetStep):
            y = np.exp(y / 2)  # such steps often need a positive target
        if self.classes:
            y = y.argsort().argsort() * self.classes // _ROWS
        columns = {f"x{at}": column for at, column in enumerate(X.T)}
        if "no_text" in getattr(self.definition, "provides", ()):
            columns["remark"] = [_REMARK.format(*row) for row in X]
        return pl.DataFrame(columns | {"y": y})

    @cached_property
    def untidy_table(self) -> pl.DataFrame:
        row = pl.int_range(pl.len())
        word = (row * 7 % 11 % 3).replace_strict({0: "red", 1: "green", 2: "blue"})
        return self.table.with_columns(x1=pl.when(row % 9 > 0).then("x1"), word=word)

    @cached_property
    def _problem(self) -> Any:
        return read_problem(self.settings + self.model, self.table)

    @cached_property
    def node(self) -> Node:
        """Without automatic steps, whose copies would hide a write to the input."""
        node = self._problem.plan.ensembles[0]
        if steps := getattr(node, "steps", None):
            node = replace(node, steps=tuple(step for step in steps if not step.automatic))
        return node  # type: ignore[no-any-return]

    def frames(self) -> tuple[Frame, Frame]:
        """Fresh copies of the rows to train on, and of those to answer."""
        schema = self._problem.schema
        features = tuple(Feature(each.name, each.kind) for each in schema.features)
        whole = Frame.of(self._problem.table, schema.classes, features)
        rows = np.arange(_ROWS)
        return whole.take(rows[:_TRAINING_ROWS]), whole.take(rows[_TRAINING_ROWS:])

    def fit(self, frame: Frame | None = None, node: Node | None = None, jobs: int = 1) -> Fitted:
        with _as_in_a_run(jobs):
            frame = self.frames()[0] if frame is None else frame
            fitted: Fitted = build_and_run((node or self.node).fit, frame, 0)
        return fitted

    def answers(self, fitted: Fitted, frame: Frame | None = None) -> Decision:
        with _as_in_a_run(1):
            return fitted.decide(self.frames()[1] if frame is None else frame)

    @cached_property
    def fitted(self) -> Fitted:
        return self.fit()

    @cached_property
    def decision(self) -> Decision:
        return self.answers(self.fitted)


def _plainest_model(definition: Any) -> str:
    name = definition.name
    match definition:
        case Metric():
            return "best(lr, cart[depth=2], cv=2)"
        case definitions.TargetStep():
            return f"{name}[x0] | lr" if column_option(definition) else f"{name} | lr"
        case definitions.Step():
            return f"{name} | lr"
        case definitions.Generator():
            return f"{name}(cart[depth=2])"
        case definitions.Stacker():
            return f"{name}(lr, cart[depth=2] -> lr)"
        case definitions.Router():
            return f"{name}(when x0 < 1.5 then lr, else cart[depth=2])"
        case definitions.TrainedRule(single=True):
            return f"{name}(cart[depth=2])"
        case definitions.Rule() | definitions.TrainedRule():
            return f"{name}(lr, cart[depth=2], knn)"
    return str(name)


@contextmanager
def _as_in_a_run(jobs: int) -> Iterator[None]:
    with threadpool_limits(1), warnings_as_notes(), working(Budget(jobs)):
        yield


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def alike(one: Decision, other: Decision, tolerance: float = 0.0) -> bool:
    """Whether two decisions agree on the rows they answer, and answer the same rows."""
    if not np.array_equal(one.rejected, other.rejected):
        return False
    pairs = [(one.prediction, other.prediction), (one.scores, other.scores)]
    kept = ~one.rejected
    return all(
        np.allclose(mine[kept], theirs[kept], rtol=tolerance, atol=tolerance)
        for mine, theirs in pairs
        if mine is not None and theirs is not None
    )


@contextmanager
def unwritten(inputs: Any, otherwise: str) -> Iterator[None]:
    """Require that the block leaves every array in `inputs` as it was."""
    before = [(array, array.tobytes()) for array in _arrays_in(inputs)]
    yield
    require(all(array.tobytes() == content for array, content in before), otherwise)


def _arrays_in(value: Any) -> Iterator[Array]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _arrays_in(item)
    elif is_dataclass(value):
        yield from _arrays_in([getattr(value, field.name) for field in fields(value)])
