"""Each model's scores over the folds, and its place among the others."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from voteql.evaluation.bounds import BoundScores, bound_scores
from voteql.evaluation.evidence import Evidence, coverage
from voteql.evaluation.record import ByFold, Outcome


@dataclass(frozen=True)
class Summary:
    mean: float
    std: float
    folds: ByFold

    @property
    def known(self) -> list[float]:
        return [value for value in self.folds if value is not None]


@dataclass(frozen=True)
class Standing:
    outcome: Outcome
    metrics: Mapping[str, Summary | None]
    coverage: float
    tied_rows: int
    bounds: BoundScores | None
    rank: int | None = None

    @property
    def rejects(self) -> bool:
        return self.outcome.can_reject or self.coverage < 1


def summarise(folds: ByFold) -> Summary | None:
    known = [value for value in folds if value is not None]
    if not known:
        return None
    mean = math.fsum(known) / len(known)
    return Summary(mean, math.dist(known, [mean] * len(known)) / math.sqrt(len(known)), folds)


def leaderboard(evidence: Evidence) -> list[Standing]:
    """The ranked models, then those without the first metric, then those that reject rows."""
    evaluation = evidence.evaluation
    standings = [_standing(evidence, outcome) for outcome in evaluation.outcomes]
    if not evaluation.metrics:
        return standings
    metric = evaluation.metrics[0]
    merits = {
        each.outcome.name: evidence.metrics[metric].direction * summary.mean
        for each in standings
        if (summary := each.metrics[metric]) and not each.rejects
    }
    # Rounded, so that equal scores share a rank whatever the order of their sums.
    merits = {name: float(f"{merit:.12g}") for name, merit in merits.items()}
    best_first = sorted(merits.values(), reverse=True)
    ranks = {name: best_first.index(merit) + 1 for name, merit in merits.items()}
    ranked = [replace(each, rank=ranks.get(each.outcome.name)) for each in standings]
    return sorted(ranked, key=lambda each: (each.rejects, each.rank or math.inf))


def _standing(evidence: Evidence, outcome: Outcome) -> Standing:
    first_repeat, level = outcome.decisions[: evidence.folds_per_repeat], outcome.interval_level
    return Standing(
        outcome,
        {name: summarise(outcome.metrics.get(name, ())) for name in evidence.evaluation.metrics},
        coverage(outcome.decisions),
        sum(int(np.count_nonzero(decision.tied)) for decision in first_repeat),
        None if level is None else bound_scores(evidence.truth, evidence.decision(outcome), level),
    )
