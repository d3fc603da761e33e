"""The jobs that fit one step or one learner."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from voteql.data.frame import Frame
from voteql.data.splits import Splitter
from voteql.kinds.learner import Fitted, Leaf, Piped
from voteql.plan.nodes import Learner, Use
from voteql.plugin.training import Feature, Training


def training_of(frame: Frame, seed: int) -> Training:
    splitter = Splitter(frame.table, frame.rows, bool(frame.labels), seed)
    X = frame.X.view()
    X.flags.writeable = False
    return Training(X, frame.y, frame.weights, frame.labels, frame.features, seed, splitter)


def fit_step(step: Use, frame: Frame) -> tuple[tuple[Any, tuple[Feature, ...]], Frame]:
    """(the transformer and what it makes, the training rows after it)."""
    fitted = step.definition.fit(training_of(frame, step.seed), **step.options)
    if fitted.transformer is None:
        return (None, frame.features), frame
    X = fitted.training_output
    X = np.asarray(fitted.transformer.transform(frame.X) if X is None else X, dtype=float)
    features = fitted.features or (Feature("", "number"),) * X.shape[1]
    if X.shape != (len(frame), len(features)):
        raise ValueError(f"`{step.name}` gave shape {X.shape}, not {(len(frame), len(features))}")
    return (fitted.transformer, features), replace(frame, X=X, features=features)


def transform(step: tuple[Any, tuple[Feature, ...]], frame: Frame) -> Frame:
    transformer, features = step
    if transformer is None:
        return frame
    return replace(frame, X=transformer.transform(frame.X), features=features)


def transformers_of(steps: Sequence[tuple[Any, Any]]) -> tuple[Any, ...]:
    return tuple(transformer for transformer, _ in steps if transformer is not None)


def piped(steps: Sequence[tuple[Any, Any]], model: Fitted) -> Fitted:
    return Piped(transformers, model) if (transformers := transformers_of(steps)) else model


def fit_learner(node: Learner, frame: Frame) -> Leaf:
    learner, training = node.use.definition, training_of(frame, node.use.seed)
    leaf = Leaf(None, node.gives, len(frame.labels))
    if frame.labels and not learner.sees_all_classes:
        present = np.flatnonzero(np.bincount(training.y))
        if len(present) < len(frame.labels):
            leaf = replace(leaf, classes=present)
            if len(present) == 1:
                return leaf
            y = np.searchsorted(present, training.y).astype(np.int32)
            training = replace(training, y=y, labels=tuple(frame.labels[at] for at in present))
    if node.scales_target:
        shift = float(np.average(training.y, weights=training.weights))
        scale = float(np.sqrt(np.average((training.y - shift) ** 2, weights=training.weights)))
        leaf = replace(leaf, shift=shift, scale=scale or 1.0)
        training = replace(training, y=(training.y - shift) / leaf.scale)
    return replace(leaf, predictor=learner.fit(training, **node.use.options))
