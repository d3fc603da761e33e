"""The paired difference between two models, with its standard error."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from voteql.core.votes import Array
from voteql.evaluation.evidence import Evidence, coverage
from voteql.evaluation.jackknife import UNKNOWN, StandardError, partitions, standard_error
from voteql.evaluation.leaderboard import Summary, summarise
from voteql.evaluation.record import Outcome

Method = Literal["corrected t-test", "jackknife"]

_UNANIMOUS_UNITS = 6  # fewer that all agree would not pass a sign test
_NEIGHBOURS_IN_TIME = 0.5  # added variance, as one stretch of time still resembles the next
_LEAST_ALLOWANCE = 1.1  # with none, a test file's false claims are a little over 5% in simulation
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Gain:
    """How much better a model is than its rival, on the rows that both answered."""

    rival: str
    mean: float
    error: StandardError
    coverage: float
    method: Method

    def at_least(self, tail: float) -> float:
        """A bound that the true gain is below with probability `tail`."""
        return self.mean - self.error.margin(tail)

    def at_most(self, tail: float) -> float:
        return self.mean + self.error.margin(tail)


class Comparer:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.evaluation = evidence.evaluation
        self.metrics = evidence.metrics
        # Just enough to keep an ensemble's scores while its members come and go.
        self._scores_without_blocks = lru_cache(4)(self._score_without_blocks)

    def gain(self, metric: str, model: Outcome, rival: Outcome) -> Gain | None:
        """None if no fold has both scores."""
        definition, folds = self.metrics[metric], range(len(self.evaluation.folds))
        summary = summarise(tuple(self._difference(metric, model, rival, fold) for fold in folds))
        if summary is None:
            return None
        # Small folds can differ by the same amount through chance, which is no sign of certainty.
        varies = summary.std > abs(summary.mean) * 1e-9 or not summary.mean
        method: Method
        if len(summary.known) > 1 and varies:
            method, error = "corrected t-test", self._error_over_folds(summary.known)
        elif all(definition.output_of(it.decisions[0]) is not None for it in (model, rival)):
            method, error = "jackknife", self._error_over_rows(metric, model, rival, summary)
        else:
            return None
        covered = coverage(model.decisions, rival.decisions)
        return Gain(rival.name, definition.direction * summary.mean, error, covered, method)

    def _difference(self, metric: str, model: Outcome, rival: Outcome, fold: int) -> float | None:
        skipped = model.decisions[fold].rejected | rival.decisions[fold].rejected
        skipped |= self.evidence.trained_on[self.evaluation.folds[fold].rows]
        ours, theirs = (self._score(metric, each, fold, skipped) for each in (model, rival))
        if ours is None or theirs is None:
            return None
        return 0 if math.isclose(ours, theirs, rel_tol=_ROUNDING) else ours - theirs

    def _score(self, metric: str, outcome: Outcome, fold: int, skipped: Array) -> float | None:
        own = outcome.decisions[fold]
        same_rows = np.count_nonzero(skipped) == np.count_nonzero(own.rejected)
        if same_rows and metric in outcome.metrics:
            return outcome.metrics[metric][fold]
        narrowed = replace(own, rejected=skipped)
        return self.metrics[metric].measure(self.evidence.truths[fold], narrowed, outcome.gives)

    @cached_property
    def _tested_per_trained(self) -> float:
        """Nadeau and Bengio's allowance for the luck of the training rows."""
        if self.evaluation.scheme == "test":
            return 0  # its verdict is about the models as they were fitted
        folds = self.evaluation.folds
        return sum(len(fold.rows) for fold in folds) / max(1, sum(f.trained_on for f in folds))

    def _error_over_folds(self, differences: list[float]) -> StandardError:
        """A fold is the unit, so the rows within one may be as alike as they please."""
        # A repeat tests the same rows again: it sharpens the variance, but is no new evidence.
        independent = max(1, len(differences) / self.evaluation.repeats)
        variance = np.var(differences, ddof=1) * (1 / independent + self._tested_per_trained)
        return StandardError(math.sqrt(variance), len(differences) - 1)

    def _error_over_rows(
        self, metric: str, model: Outcome, rival: Outcome, differences: Summary
    ) -> StandardError:
        evidence = self.evidence
        scored = [each is not None for each in differences.folds[: evidence.folds_per_repeat]]
        sizes = [len(fold.rows) for fold in self.evaluation.folds[: len(scored)]]
        kept = np.repeat(scored, sizes) & ~evidence.trained_on[evidence.rows]
        kept &= ~(evidence.decision(model).rejected | evidence.decision(rival).rejected)
        errors = []
        for number, blocks in enumerate(self._partitions):
            ours, theirs = (
                self._scores_without_blocks(metric, each, number, kept.tobytes())
                for each in (model, rival)
            )
            weights = np.bincount(blocks[kept], evidence.truth.row_weights[kept])
            error = standard_error(ours - theirs, weights[weights > 0])
            units = len(ours)
            if self.evaluation.scheme == "given":
                units = min(units, sum(scored))
            unanimous = error.size < abs(differences.mean) * 1e-6
            errors.append(UNKNOWN if unanimous and units < _UNANIMOUS_UNITS else error)
        widest = max(errors, key=lambda error: error.margin(0.025))
        allowance = max(_LEAST_ALLOWANCE, 1 + sum(scored) * self._tested_per_trained)
        if self.evaluation.tested.times is not None:
            allowance += _NEIGHBOURS_IN_TIME
        return widest.times(math.sqrt(allowance))

    @cached_property
    def _partitions(self) -> list[Array]:
        return partitions(self.evaluation.tested, self.evidence.rows, self.evaluation.seed)

    def _score_without_blocks(
        self, metric: str, outcome: Outcome, partition: int, kept_bytes: bytes
    ) -> Array:
        """A score for each block that has kept rows, with NaN where it is undefined."""
        kept, blocks = np.frombuffer(kept_bytes, dtype=bool), self._partitions[partition]
        truth, decision = self.evidence.truth, self.evidence.decision(outcome)
        masked = (
            replace(decision, rejected=~kept | (blocks == block))
            for block in np.unique(blocks[kept])
        )
        measure = self.metrics[metric].measure
        return np.array([measure(truth, each, outcome.gives) for each in masked], float)
