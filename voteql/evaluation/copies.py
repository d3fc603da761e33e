"""Two members so alike that combining them can gain nothing."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from voteql.evaluation.diversity import Diversity
from voteql.evaluation.evidence import Evidence
from voteql.evaluation.record import Outcome
from voteql.plugin.metric import Metric

_SAME_MISTAKES = 0.9
_SAME_NUMBERS = 0.98
_MOST_CELLS = 100_000  # of one member's output; plenty for a correlation


@dataclass(frozen=True)
class NearCopies:
    first: str
    second: str
    compared: str  # "labels", or the plural of the numbers that they give
    figure: float  # the share of labels that differ, or the correlation of the numbers


def near_copies(evidence: Evidence, diversity: Diversity, metric: Metric) -> NearCopies | None:
    """Copies both err alike and answer alike, and neither is enough alone.

    Two weak models share their errors, which are mostly the target's noise, or all the rows of a
    rare class. Two strong ones share their answers, which are mostly the target.
    """
    errors, enough = diversity.error_correlation, _SAME_MISTAKES
    if not evidence.classifies:
        errors, enough = diversity.residual_correlation, _SAME_NUMBERS
    assert errors is not None
    members = [evidence.by_name[name] for name in diversity.members]
    pairs = [pair for pair in combinations(range(len(members)), 2) if errors[pair] >= enough]
    for pair in sorted(pairs, key=lambda pair: -errors[pair]):
        first, second = (members[at] for at in pair)
        correlation = _correlation(evidence, first, second)
        if correlation is None and diversity.disagreement is not None:
            if not metric.reads_scores:
                figure = float(diversity.disagreement[pair])
                return NearCopies(first.name, second.name, "labels", figure)
        elif correlation is not None and correlation >= _SAME_NUMBERS:
            compared = first.gives if first.gives == second.gives else "scores"
            return NearCopies(first.name, second.name, compared, correlation)
    return None


def _correlation(evidence: Evidence, first: Outcome, second: Outcome) -> float | None:
    """Of their class scores or values. None if either gives only labels."""
    decisions = evidence.decision(first), evidence.decision(second)
    rows = np.flatnonzero(~(decisions[0].rejected | decisions[1].rejected))
    rows = rows[:: len(rows) * max(1, evidence.n_classes) // _MOST_CELLS + 1]
    centred = []
    for decision in decisions:
        output = decision.scores if evidence.classifies else decision.prediction
        if output is None:
            return None
        # Class by class, or a common class would make any two models look alike.
        centred.append(output[rows] - output[rows].mean(axis=0))
    ours, theirs = centred
    spread = np.sqrt(np.square(ours).sum()) * np.sqrt(np.square(theirs).sum())
    return float((ours * theirs).sum() / spread) if spread else 0.0
