"""A metric: a function of the right answers and a model's output."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from voteql.core.decision import Decision
from voteql.core.thresholds import answers_by_threshold
from voteql.core.truth import Truth
from voteql.core.votes import Array, Gives, Task
from voteql.errors import RunError
from voteql.plugin.definitions import CLASSIFICATION, REGRESSION, Definition

_READS = ("labels", "scores", "probabilities", "values")


@dataclass(frozen=True, kw_only=True)
class Metric(Definition):
    """`compute(truth, output)` returns one number, or NaN where it is undefined."""

    compute: Callable[[Truth, Array], float]
    reads: Literal["labels", "scores", "probabilities", "values"]
    higher_is_better: bool
    bounds: tuple[float, float] = (-math.inf, math.inf)  # no interval goes beyond them
    takes_weights: bool = False  # a weight of 2 counts as two rows
    uses_positive: bool = False  # so the heading names that class
    uses_costs: bool = False  # so a spec without `costs` is refused
    check: Callable[[Array], None] | None = None  # raises OptionError for a target it cannot score
    tasks: tuple[Task, ...] = field(init=False, default=())

    def __post_init__(self) -> None:
        if self.reads not in _READS:
            raise ValueError(f"a metric reads one of {', '.join(_READS)}, not {self.reads!r}")
        object.__setattr__(self, "tasks", REGRESSION if self.reads == "values" else CLASSIFICATION)

    @property
    def direction(self) -> int:
        """What to multiply a score by, so that more is better."""
        return 1 if self.higher_is_better else -1

    @property
    def reads_scores(self) -> bool:
        return self.reads in ("scores", "probabilities")

    def can_judge(self, gives: Gives) -> bool:
        if self.reads == "scores":
            return gives in ("margins", "shares", "probabilities")
        return self.reads != "probabilities" or gives == "probabilities"

    def output_of(self, decision: Decision) -> Array | None:
        return decision.scores if self.reads_scores else decision.prediction

    def measure(self, truth: Truth, decision: Decision, gives: Gives) -> float | None:
        """Over the answered rows. None if the model cannot give it, or it is undefined there."""
        output = self.output_of(decision)
        if output is None or not self.can_judge(gives):
            return None
        if decision.rejected.any():
            answered = np.flatnonzero(~decision.rejected)
            truth, output = truth.take(answered), output.take(answered, axis=0)
        value = self.score(truth, output) if len(output) else math.nan
        return value if math.isfinite(value) else None

    def loss(self, truth: Truth, output: Array) -> float:
        """The score as something to minimise; infinite where it is undefined."""
        value = self.score(truth, output)
        return math.inf if math.isnan(value) else -self.direction * value

    def by_threshold(self, truth: Truth, probabilities: Array, thresholds: Array) -> Array:
        """A metric of labels at each of the rising thresholds; NaN where it is undefined."""
        answers = answers_by_threshold(truth, probabilities, thresholds, self.takes_weights)
        return np.array([self.score(*each) for each in answers])

    def score(self, truth: Truth, output: Array) -> float:
        try:
            return float(self.compute(truth, output))
        except MemoryError:
            raise
        except Exception as failure:  # or the model being scored would get the blame
            cause = f"{type(failure).__name__}: {failure}"
            raise RunError(f"the metric `{self.name}` failed ({cause})") from failure
