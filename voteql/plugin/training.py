"""What the engine hands to the code that it fits, and what it expects back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np

from voteql.core.decision import Decision
from voteql.core.votes import Array, Gives, Task, Votes
from voteql.texts import TextsByColumn


class Feature(NamedTuple):
    """A column of `X`, named after the table's column that it came from, if one did.

    An indicator is a 0/1 column made from a category; it is never scaled. A text's cells are
    fingerprints, which `Training.texts[name]` reads.
    """

    name: str
    kind: Literal["number", "category", "date", "text", "indicator"]


class InnerSplitter(Protocol):
    """Splits of the training rows that keep groups and resampled copies whole, and time in order.

    Each split is (positions to train on, positions to test on). Rows that cannot be split at all
    give no folds, and no holdout.
    """

    @property
    def constrained(self) -> bool:
        """Whether a plain random split of these rows would leak."""

    def folds(self, count: int) -> list[tuple[Array, Array]]: ...

    def holdout(self, share: float) -> tuple[Array, Array] | None: ...


@dataclass(frozen=True)
class Training:
    """The rows of one fit. Other fits share these arrays: never write to them."""

    X: Array  # float64
    y: Array  # indexes into `labels`, or float64 values
    weights: Array | None  # all above zero
    labels: tuple[str, ...]  # empty for regression
    features: tuple[Feature, ...]
    seed: int
    splitter: InnerSplitter
    texts: TextsByColumn = field(default_factory=dict)
    times: Array | None = None  # under `time`, each row's; the fit will be asked about later ones

    @property
    def task(self) -> Task:
        return "classification" if self.labels else "regression"

    def target_columns(self, most: int) -> Array:
        """(outputs, rows): the value, or an indicator for each of the commonest classes."""
        if not self.labels:
            return self.y[None]
        commonest = np.argsort(-np.bincount(self.y), kind="stable")
        return np.asarray(commonest[: 1 if len(self.labels) == 2 else most, None] == self.y, float)

    def class_weights(self, class_weight: str | Mapping[str, float] | None) -> Array | None:
        """Each row's factor under the `class_weight` option."""
        if class_weight is None:
            return None
        if isinstance(class_weight, str):
            totals = np.bincount(self.y, self.weights)
            balanced: Array = totals.sum() / np.count_nonzero(totals) / totals[self.y]
            return balanced
        return np.array([float(class_weight.get(label, 1)) for label in self.labels])[self.y]

    def directions(self, monotone: Mapping[str, int]) -> tuple[int, ...]:
        """1, -1 or 0 for each column: how it may move the value, or the second class's score."""
        return tuple(monotone.get(feature.name, 0) for feature in self.features)


@runtime_checkable
class Predictor(Protocol):
    def predict(self, X: Array) -> Array | tuple[Array, Array]:
        """What the learner `gives`: values, class indexes, or (rows, classes) of scores.

        The highest score wins, unless the class indexes come too: (indexes, scores).
        """


class NestedPredictor(Predictor, Protocol):
    """A fit that holds the fits for every smaller value of its learner's `nested` option."""

    def first(self, size: int) -> NestedPredictor: ...

    def predict_each(self, X: Array, sizes: Sequence[int]) -> Sequence[Array]: ...


@runtime_checkable
class Joined(Protocol):
    """Many predictors of one learner, run together."""

    def first(self, size: int) -> Joined: ...

    def add(self, X: Array, out: Array, start: int, stop: int) -> None:
        """Add the scores or values of predictors `start:stop` to `out` (rows, classes or 1)."""


# (weights with zeros for absent rows, seed, the columns allowed or None) -> a fit
Refit = Callable[[Array, int, Array | None], Predictor]


@runtime_checkable
class BatchRefit(Protocol):
    """A `Refit` that can also make several fits in one call, as it would one at a time."""

    def batch(
        self, weights: Array, seeds: Sequence[int], columns: Sequence[Array | None]
    ) -> Sequence[Predictor]:
        """A fit for each row of `weights`. All are allowed the same number of columns."""


@runtime_checkable
class Transformer(Protocol):
    def transform(self, X: Array) -> Array: ...


@runtime_checkable
class TargetTransformer(Protocol):
    """A change of the target's units that keeps, or reverses, the order of a row's values."""

    def forward(self, y: Array, column: Any) -> Array:
        """NaN or an infinity for a target that it cannot take."""

    def backward(self, values: Array, column: Any) -> Array: ...


@runtime_checkable
class TextTransformer(Protocol):
    """What a step that reads text gives in place of a `Transformer`."""

    def transform_text(self, X: Array, texts: TextsByColumn) -> Array: ...


AnyTransformer = Transformer | TextTransformer


@dataclass(frozen=True)
class FittedStep:
    transformer: AnyTransformer | None  # None leaves the columns as they are
    features: tuple[Feature, ...] | None = None  # by default, unnamed numbers
    training_output: Array | None = None  # for a step that must cross-fit its own rows


@dataclass(frozen=True)
class HeldOut:
    """Out-of-fold votes, and the truth that a trained rule learns from."""

    votes: Votes
    gives: tuple[Gives, ...]  # what each member gave
    y: Array  # empty where the table has no target
    weights: Array | None
    metric: str  # the `metric` option, else the spec's first metric, else the default
    loss: Callable[[Array], float]  # of probabilities or values, by that metric; lower is better
    # The same under a smooth loss, where the metric moves in steps and no option insists on it.
    stand_in: HeldOut | None = None
    times: Array | None = None  # under `time`, each row's; the rows stay in the table's order
    rescaled: bool = False  # `y` and the votes are in a target step's units; `loss` converts them
    take: Callable[[Array], HeldOut] | None = None  # the same, on the rows at those positions


@dataclass(frozen=True)
class Learned:
    """All that a trained rule keeps. Members given a weight of zero are left out of the model."""

    arrays: Mapping[str, Array] = field(default_factory=dict)
    weights: Array | None = None
    # Where `combine` may leave what it derives from the arrays, for its next call. Never saved.
    derived: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)
    # For the user to read: each is one number, or an array with one for each member.
    figures: Mapping[str, Array | float] = field(default_factory=dict)


class Member(Protocol):
    """The model that a generator makes its members from, bound to the training rows."""

    @property
    def training(self) -> Training: ...

    @property
    def takes_weights(self) -> bool: ...

    def random(self, index: int) -> np.random.Generator:
        """The random stream of member `index`."""

    def fit(
        self,
        index: int,
        *,
        counts: Array | None = None,
        weights: Array | None = None,
        columns: Array | None = None,
    ) -> Any:
        """Fit member `index` on `counts` copies of each row, or with `weights` for the user's."""

    def fit_samples(self, n: int, draw: Callable[[int], tuple[Array, Array | None]]) -> list[Any]:
        """Fit `n` members on the idle threads, each on the `counts, columns` of `draw(index)`.

        Every sample must have the same number of columns.
        """

    def predict(self, fitted: Any) -> Decision:
        """A fitted member's answers on all the training rows."""


@dataclass(frozen=True)
class Committee:
    members: Sequence[Any]  # from `Member.fit`
    weights: Array | None = None
    stopped: str | None = None  # why there are fewer members than were asked for
