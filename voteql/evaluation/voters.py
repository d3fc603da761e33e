"""What a run tells of a rule's voters: how far each is trusted, and which rows to ask again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from voteql.core.decision import Decision
from voteql.core.votes import Array, SparseVotes
from voteql.data.crowd import Crowd
from voteql.data.dataset import Dataset
from voteql.evaluation.evidence import Evidence
from voteql.evaluation.record import Outcome

_DOUBTFUL_ROWS = 100


@dataclass(frozen=True)
class DoubtfulRow:
    row: int
    id: str | None
    prediction: str | float | None
    confidence: float | None
    spread: float | None  # in regression, the standard deviation of its votes
    votes: int


@dataclass(frozen=True)
class VoterFindings:
    by_voter: Mapping[str, Mapping[str, float]]  # the most reliable first
    alpha: float | None = None
    least_sure: tuple[DoubtfulRow, ...] = ()

    @property
    def figure_names(self) -> list[str]:
        return list(next(iter(self.by_voter.values())))


def voter_findings(evidence: Evidence, outcome: Outcome) -> VoterFindings | None:
    learned = {name: figure for name, figure in outcome.figures.items() if np.ndim(figure)}
    if not outcome.reads_votes:
        return VoterFindings(_by_voter(outcome.voters, learned)) if learned else None
    tested, unscored = evidence.evaluation.tested, evidence.evaluation.unscored
    answered = [_Answered(evidence, outcome)]
    if unscored:
        others = Evidence(unscored)
        answered.append(_Answered(others, others.by_name[outcome.name]))
    crowd = _crowd(unscored.tested if unscored else tested, outcome.voters)
    own = np.concatenate([each.crowd.voters for each in answered])
    merit = np.concatenate([each.agreement(crowd) for each in answered])
    figures = {
        "reliability": _means(own, merit, len(outcome.voters)),
        "votes": np.bincount(crowd.voters[crowd.voters >= 0], minlength=len(outcome.voters)),
    }
    if tested.y is not None:
        figures |= _against_truth(_crowd(tested, outcome.voters), tested.y, evidence.classifies)
    doubtful = sorted((row for each in answered for row in each.least_sure()), key=_sureness)
    return VoterFindings(
        _by_voter(outcome.voters, figures | learned),
        krippendorff_alpha(crowd, evidence.n_classes),
        tuple(doubtful[:_DOUBTFUL_ROWS]),
    )


def krippendorff_alpha(crowd: Crowd, n_classes: int) -> float | None:
    """Nominal for labels and interval for values. None where no two votes can differ."""
    crowd = crowd.take(np.flatnonzero(np.diff(crowd.starts) > 1))
    sizes, total = np.diff(crowd.starts), len(crowd.answers)
    if not total:
        return None
    # Each is the sum of the distances between ordered pairs of votes.
    if n_classes:
        labels = crowd.answers.astype(int)
        counts = SparseVotes(crowd.rows, crowd.voters, labels, len(sizes), 0, n_classes).counts()
        within = sizes**2 - np.square(counts).sum(axis=1)
        overall = total**2 - np.square(counts.sum(axis=0)).sum()
    else:
        within = 2 * sizes**2 * _variances(crowd)
        overall = 2 * total**2 * crowd.answers.var()
    return float(1 - (total - 1) * (within / (sizes - 1)).sum() / overall) if overall else None


class _Answered:
    """Some rows' votes, beside the ensemble's decision on them."""

    def __init__(self, evidence: Evidence, outcome: Outcome) -> None:
        self.evidence = evidence
        self.decision: Decision = evidence.decision(outcome)
        self.crowd = _crowd(evidence.evaluation.tested, outcome.voters).take(evidence.rows)

    def agreement(self, everyone: Crowd) -> Array:
        """For each vote: 1 where it is the ensemble's answer, and NaN where there is none."""
        rows, answers = self.crowd.rows, self.crowd.answers
        decided = self.decision.prediction[rows]
        if self.evidence.classifies:
            merit = answers == decided
        else:
            merit = 1 - (answers - decided) ** 2 / (everyone.answers.var() or 1)
        return np.where(self.decision.rejected[rows], np.nan, merit)

    def least_sure(self) -> list[DoubtfulRow]:
        evidence, decision, sizes = self.evidence, self.decision, np.diff(self.crowd.starts)
        confidence, ids = decision.confidence, evidence.evaluation.tested.ids
        if confidence is None:
            sure = np.where(sizes > 0, -np.sqrt(_variances(self.crowd)), -np.inf)
        else:
            sure = np.where(sizes > 0, confidence, 0)
        found = []
        for at in np.lexsort((evidence.rows, sizes, sure))[:_DOUBTFUL_ROWS]:
            row, answer = evidence.rows[at], decision.prediction[at].item()
            answer = evidence.labels[answer] if evidence.classifies else answer
            found.append(
                DoubtfulRow(
                    row=int(evidence.row_numbers(row)),
                    id=None if ids is None else ids[row],
                    prediction=None if decision.rejected[at] else answer,
                    confidence=None if confidence is None else float(sure[at]),
                    spread=-float(sure[at]) if confidence is None else None,
                    votes=int(sizes[at]),
                )
            )
        return found


def _sureness(row: DoubtfulRow) -> tuple[float, int, int]:
    return (row.confidence or 0) - (row.spread or 0), row.votes, row.row


def _crowd(table: Dataset, names: tuple[str, ...]) -> Crowd:
    if table.crowd:
        return table.crowd.among(names, with_new=len(names) == len(table.crowd.names))
    return Crowd.of_columns(names, np.column_stack([table.voters[name] for name in names]))


def _against_truth(crowd: Crowd, y: Array, classifies: bool) -> dict[str, Array]:
    errors = crowd.answers - y[crowd.rows]
    if classifies:
        return {"accuracy": _means(crowd.voters, errors == 0, len(crowd.names))}
    return {"rmse": np.sqrt(_means(crowd.voters, errors**2, len(crowd.names)))}


def _variances(crowd: Crowd) -> Array:
    rows = len(crowd.starts) - 1
    deviations = crowd.answers - _means(crowd.rows, crowd.answers, rows)[crowd.rows]
    return _means(crowd.rows, deviations**2, rows)


def _means(groups: Array, values: Array, size: int) -> Array:
    """NaN for a group with no value. Group -1 and values of NaN are passed over."""
    known = (groups >= 0) & ~np.isnan(values)
    counts = np.bincount(groups[known], minlength=size)
    return np.bincount(groups[known], values[known], size) / np.where(counts, counts, np.nan)


def _by_voter(names: tuple[str, ...], figures: Mapping[str, Array]) -> dict[str, dict[str, float]]:
    columns = {name: figure.tolist() for name, figure in figures.items()}
    order = np.lexsort([-figure for figure in reversed(list(figures.values()))])
    return {names[at]: {name: column[at] for name, column in columns.items()} for at in order}
