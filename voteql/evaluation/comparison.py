"""The paired difference between two models, with its standard error."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Literal

import numpy as np

from voteql.core.decision import Decision
from voteql.core.metrics import METRICS, measure
from voteql.core.votes import Array
from voteql.evaluation.evidence import Evidence, coverage
from voteql.evaluation.influence import influences
from voteql.evaluation.leaderboard import direction, summarise
from voteql.evaluation.record import Outcome
from voteql.evaluation.t_distribution import t_quantile

Method = Literal["corrected t-test", "bootstrap"]

_RESAMPLES = 1000
_MOST_UNITS = 400  # more rows or groups are pooled at random, which keeps the variance of a sum
_UNANIMOUS_UNITS = 6  # fewer that all agree would not pass a sign test
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Gain:
    """How much better a model is than its rival, on the rows that both answered."""

    rival: str
    mean: float
    error: float
    freedom: int
    coverage: float
    method: Method

    def margin(self, tail: float) -> float:
        return self.error * t_quantile(tail, self.freedom)


@dataclass(frozen=True)
class _Pairing:
    """Two models in one fold."""

    fold: int
    shared: Array  # the rows that both answered
    scores: tuple[float, float]

    @property
    def difference(self) -> float:
        ours, theirs = self.scores
        return 0 if math.isclose(ours, theirs, rel_tol=_ROUNDING) else ours - theirs


def _influences(
    evidence: Evidence, metric: str, name: str, fold: int, shared: bytes, score: float
) -> Array:
    rows = np.frombuffer(shared, dtype=bool)
    output = METRICS[metric].read(evidence.by_name[name].decisions[fold])
    assert output is not None
    return influences(metric, evidence.truths[fold].take(rows), output[rows], score)


class Comparer:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.evaluation = evidence.evaluation
        # Just enough to keep an ensemble's influences while its members come and go.
        self._influences = lru_cache(2 * len(self.evaluation.folds))(partial(_influences, evidence))

    def gain(self, metric: str, model: Outcome, rival: Outcome) -> Gain | None:
        """None if no fold has both scores."""
        folds = self.evaluation.folds
        found = (self._pair(metric, model, rival, fold) for fold in range(len(folds)))
        pairings = [pairing for pairing in found if pairing]
        summary = summarise(tuple(pairing.difference for pairing in pairings))
        if summary is None:
            return None
        method: Method = "corrected t-test"
        # Small folds can differ by the same amount through chance, which is no sign of certainty.
        varies = summary.std > abs(summary.mean) * 1e-9 or not summary.mean
        if self.evaluation.scheme == "kfold" and len(pairings) > 1 and varies:
            freedom = len(pairings) - 1
            error = summary.std * math.sqrt((1 + len(pairings) * self._overlap) / freedom)
        elif all(METRICS[metric].read(each.decisions[0]) is not None for each in (model, rival)):
            method = "bootstrap"
            error, freedom = self._bootstrap(metric, model, rival, pairings, summary.mean)
        else:
            return None
        covered = coverage(model.decisions, rival.decisions)
        return Gain(rival.name, direction(metric) * summary.mean, error, freedom, covered, method)

    @cached_property
    def _overlap(self) -> float:
        """Nadeau and Bengio's allowance for folds that share their training rows."""
        folds = self.evaluation.folds
        return sum(len(fold.rows) for fold in folds) / max(1, sum(f.trained_on for f in folds))

    def _pair(self, metric: str, model: Outcome, rival: Outcome, fold: int) -> _Pairing | None:
        skipped = model.decisions[fold].rejected | rival.decisions[fold].rejected
        ours, theirs = (self._score(metric, each, fold, skipped) for each in (model, rival))
        if ours is None or theirs is None:
            return None
        return _Pairing(fold, ~skipped, (ours, theirs))

    def _score(self, metric: str, outcome: Outcome, fold: int, skipped: Array) -> float | None:
        own = outcome.decisions[fold]
        same_rows = np.count_nonzero(skipped) == np.count_nonzero(own.rejected)
        if same_rows and metric in outcome.metrics:
            return outcome.metrics[metric][fold]
        narrowed = Decision(own.prediction, own.scores, skipped, own.tied)
        return measure(metric, self.evidence.truths[fold], narrowed, outcome.gives)

    def _bootstrap(
        self, metric: str, model: Outcome, rival: Outcome, pairings: list[_Pairing], mean: float
    ) -> tuple[float, int]:
        units, draws = self._resamples
        size = draws.shape[1]
        deviations, shares = np.zeros(size), np.zeros(size)
        for pairing in pairings:
            ours, theirs = (
                self._influences(metric, each.name, pairing.fold, pairing.shared.tobytes(), score)
                for each, score in zip((model, rival), pairing.scores, strict=True)
            )
            by_row = ours - theirs + (pairing.difference - mean)
            weights = self.evidence.truths[pairing.fold].row_weights[pairing.shared]
            weights = weights / weights.sum() / len(pairings)
            unit = units[pairing.fold][pairing.shared]
            deviations += np.bincount(unit, by_row * weights, size)
            shares += np.bincount(unit, weights, size)
        if (present := np.count_nonzero(shares)) < 2:
            return math.inf, 1
        # A large unit pulls the mean towards itself, and counts for less than its number.
        deviations /= np.sqrt(np.maximum(1 - shares, _ROUNDING))
        error = float(np.einsum("ij,j->i", draws, deviations).std())
        if mean and error < abs(mean) * 1e-6 and present < _UNANIMOUS_UNITS:
            return math.inf, 1
        return error, max(1, round(1 / np.square(shares).sum()) - 1)

    @cached_property
    def _resamples(self) -> tuple[list[Array], Array]:
        """For each fold its rows' units; and (resamples, units): how often each is drawn."""
        tested, folds = self.evaluation.tested, self.evaluation.folds
        random = np.random.default_rng(abs(self.evaluation.seed))
        rows = np.concatenate([fold.rows for fold in folds])
        keys = next(
            (each[rows] for each in (tested.groups, tested.times) if each is not None), rows
        )
        distinct, units = np.unique(keys, return_inverse=True)
        if tested.groups is None and tested.times is not None:
            # Neighbours in time err together, so whole stretches are drawn.
            size = min(_MOST_UNITS, math.isqrt(len(distinct) - 1) + 1)
            units = units * size // len(distinct)
        else:
            size = min(_MOST_UNITS, len(distinct))
            units = random.permutation(len(distinct))[units] % size
        picks = random.integers(size, size=(_RESAMPLES, size))
        picks += size * np.arange(_RESAMPLES)[:, None]
        draws = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
        ends = np.cumsum([len(fold.rows) for fold in folds])
        return np.split(units, ends[:-1]), draws.astype(float)
