"""Steps: the jobs that fit and apply them, and a fitted model behind its fitted steps."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from voteql.core.decision import Decision
from voteql.core.votes import Array
from voteql.data.frame import Frame
from voteql.data.splits import Splitter
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import RowSet
from voteql.kinds.common.config import Config
from voteql.kinds.common.fitted import Answerer, Fitted
from voteql.kinds.common.node import Node
from voteql.plugin.definitions import Definition, Step
from voteql.plugin.formats import Format
from voteql.plugin.training import AnyTransformer, Feature, FittedStep, Training

Steps = tuple[Config[Step], ...]


class Prepared(NamedTuple):
    steps: list[Job]  # each gives a FittedStep
    frame: Job  # the training rows after them all


@dataclass(frozen=True)
class StepOwner:
    """Owns a step's jobs, so that every model behind that step shares them."""

    key: str
    text: str
    definitions: tuple[Definition, ...]
    columns: tuple[str, ...]

    @staticmethod
    def of(step: Config[Definition], column: str | None = None) -> StepOwner:
        return StepOwner(step.key, step.name, (step.definition,), (column,) if column else ())


def prepare(builder: JobBuilder, steps: Steps | None, train: RowSet) -> Prepared:
    fitted, frame = [], train.job
    for step in steps or ():
        both = builder.add("lazy", StepOwner.of(step), _fit_step, step, frame)
        fitted.append(builder.add("light", None, operator.getitem, both, 0))
        frame = builder.add("light", None, operator.getitem, both, 1)
    return Prepared(fitted, frame)


def transformed(builder: JobBuilder, steps: Steps | None, train: RowSet, test: RowSet) -> Job:
    """The job that gives the `test` rows after the steps that were fitted on `train`."""
    frame = test.job
    for step in prepare(builder, steps, train).steps:
        frame = builder.add("lazy", None, _transform, step, frame)
    return frame


def training_output(builder: JobBuilder, steps: Steps | None, train: RowSet, some: RowSet) -> Job:
    """The job that gives `some` of the `train` rows after the steps.

    `transformed` would not do: a step that reads the target would give each row a trace of its own.
    """
    if not steps:
        return some.job
    kept = np.flatnonzero(np.isin(train.positions, some.positions))
    return builder.add("lazy", None, Frame.take, prepare(builder, steps, train).frame, kept)


def step_facts(steps: Steps | None) -> list[str]:
    names = [f"{step.name}*" if step.automatic else step.name for step in steps or ()]
    return ["after " + " | ".join(names)] if names else []


def training_of(frame: Frame, seed: int) -> Training:
    splitter = Splitter(frame.table, frame.rows, bool(frame.labels), seed)
    X = frame.X.view()
    X.flags.writeable = False
    rows = X, frame.y, frame.weights, frame.labels, frame.features
    return Training(*rows, seed, splitter, frame.table.texts, frame.times)


def _fit_step(step: Config[Step], frame: Frame) -> tuple[FittedStep, Frame]:
    fitted = step.definition.fit(training_of(frame, step.seed), **step.options)
    if fitted.transformer is None:
        return FittedStep(None), frame
    X = fitted.training_output
    X = np.asarray(frame.transformed(fitted.transformer) if X is None else X, dtype=float)
    features = fitted.features or (Feature("", "number"),) * X.shape[1]
    if X.shape != (len(frame), len(features)):
        raise ValueError(f"`{step.name}` gave shape {X.shape}, not {(len(frame), len(features))}")
    return FittedStep(fitted.transformer, features), replace(frame, X=X, features=features)


def _transform(step: FittedStep, frame: Frame) -> Frame:
    if step.transformer is None:
        return frame
    return replace(frame, X=frame.transformed(step.transformer), features=step.features or ())


def transformers_of(steps: Sequence[FittedStep]) -> tuple[AnyTransformer, ...]:
    return tuple(step.transformer for step in steps if step.transformer is not None)


def through(frame: Frame, transformers: Sequence[AnyTransformer]) -> Frame:
    for transformer in transformers:
        frame = frame.through(transformer)
    return frame


@dataclass(frozen=True)
class FittedPipe(Fitted):
    transformers: tuple[AnyTransformer, ...]
    model: Fitted

    @staticmethod
    def of(steps: Sequence[FittedStep], model: Fitted) -> Fitted:
        transformers = transformers_of(steps)
        return FittedPipe(transformers, model) if transformers else model

    def decide(self, frame: Frame) -> Decision:
        return self._ask(self.model.decide, frame)

    def _ask(self, answerer: Answerer, frame: Frame) -> Decision:
        return answerer(through(frame, self.transformers))

    def answerers(self) -> list[Answerer]:
        return [partial(self._ask, answerer) for answerer in self.model.answerers()]

    def member_names(self, node: Node) -> list[str]:
        return self.model.member_names(node)

    def outline(self, node: Node) -> dict[str, Any]:
        return self.model.outline(node)

    def probe(self, frame: Frame) -> Iterator[Decision]:
        frame = through(frame, self.transformers)
        yield self.model.decide(frame)
        # Far from its training rows a scaled model is certain, which would hide a change.
        yield from self.model.probe(frame.through(_Clipped()))


class _Clipped:
    def transform(self, X: Array) -> Array:
        return np.clip(X, -1, 1)


FORMATS = (Format.of("piped", FittedPipe),)
