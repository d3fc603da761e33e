"""What each member adds to an ensemble, and the rows on which the members disagree most."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from voteql.core.aggregation import count_votes
from voteql.core.votes import Array, Votes
from voteql.evaluation.comparison import Comparer, Gain
from voteql.evaluation.evidence import Evidence, coverage
from voteql.evaluation.leaderboard import summarise
from voteql.evaluation.record import ByFold, Outcome

Answer = str | float | None

_HARMFUL_TAIL = 0.05
_WORTH_HAVING = 0.005  # as a share of the ensemble's lead over the dummy
_DISPUTED_ROWS = 10
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Absence:
    """The ensemble without one member."""

    member: str
    metric: str
    change: float | None  # its score less that of the whole ensemble
    folds: ByFold
    coverage: float


@dataclass(frozen=True)
class DisputedRow:
    row: int
    id: str | None
    actual: Answer
    prediction: Answer
    # The share of votes outside the largest camp, or the standard deviation of the values.
    dissent: float
    answers: Mapping[str, Answer]


def absences(evidence: Evidence, ensemble: Outcome) -> list[Absence]:
    given = (name for name in evidence.evaluation.metrics if summarise(ensemble.metrics[name]))
    metric = next(given, None)
    if metric is None or ensemble.leave_one_out is None or len(ensemble.members) < 2:
        return []
    changes: list[list[float | None]] = [[] for _ in ensemble.members]
    rejected = [0] * len(changes)
    for fold, truth in enumerate(evidence.truths):
        whole = ensemble.metrics[metric][fold]
        for member, decision in enumerate(ensemble.leave_one_out(fold)):
            score = evidence.metrics[metric].measure(truth, decision, ensemble.gives)
            changes[member].append(None if score is None or whole is None else score - whole)
            rejected[member] += int(np.count_nonzero(decision.rejected))
    rows = sum(len(truth.y) for truth in evidence.truths)
    found = []
    for name, folds, unanswered in zip(ensemble.members, changes, rejected, strict=True):
        summary = summarise(tuple(folds))
        change = summary.mean if summary else None
        found.append(Absence(name, metric, change, tuple(folds), 1 - unanswered / rows))
    return found


def harmful_member(
    comparer: Comparer, ensemble: Outcome, absences: Sequence[Absence]
) -> tuple[Absence, Gain] | None:
    """The member whose absence gains most, if that gain is both likely and worth having."""
    # A score that was bought by rejecting more rows is no gain.
    least_coverage = coverage(ensemble.decisions) - 1e-9
    gains = {
        place: comparer.metrics[each.metric].direction * each.change
        for place, each in enumerate(absences)
        if each.change and each.coverage >= least_coverage
    }
    if not gains or max(gains.values()) < 0 or ensemble.leave_one_out is None:
        return None
    place = max(gains, key=gains.__getitem__)
    metric, dummy = absences[place].metric, comparer.evidence.dummy
    folds = range(len(ensemble.decisions))
    decisions = tuple(ensemble.leave_one_out(fold)[place] for fold in folds)
    gain = comparer.gain(metric, replace(ensemble, decisions=decisions, metrics={}), ensemble)
    if gain is None or gain.at_least(_HARMFUL_TAIL) <= 0:
        return None
    lead = comparer.gain(metric, ensemble, dummy) if dummy else None
    if lead and gain.mean < _WORTH_HAVING * lead.mean:
        return None
    return absences[place], gain


def disputed_rows(evidence: Evidence, ensemble: Outcome, answers: Array) -> list[DisputedRow]:
    pieces = np.array_split(answers, answers.size // _CELLS_AT_ONCE + 1, axis=1)
    dissent = np.concatenate([_dissent(evidence, piece) for piece in pieces])
    worst = np.lexsort((evidence.rows, -dissent))[:_DISPUTED_ROWS]
    tested, own = evidence.evaluation.tested, evidence.answers([ensemble])[0]
    names = [member.name for member in evidence.members(ensemble)]
    classes = (*evidence.evaluation.schema.classes, None)

    def spelt(answer: float, labels: tuple[str | None, ...] = classes) -> Answer:
        if evidence.classifies:
            return labels[int(answer)]
        return None if np.isnan(answer) else float(answer)

    return [
        DisputedRow(
            row=int(evidence.row_numbers(row)),
            id=None if tested.ids is None else tested.ids[row],
            actual=None if tested.y is None else spelt(tested.y[row], evidence.labels),
            prediction=spelt(own[place]),
            dissent=float(dissent[place]),
            answers=dict(zip(names, map(spelt, answers[:, place].tolist()), strict=True)),
        )
        for place, row in zip(worst, evidence.rows[worst], strict=True)
        if dissent[place] > 0
    ]


def _dissent(evidence: Evidence, answers: Array) -> Array:
    if evidence.classifies:
        counts = count_votes(Votes(answers, np.ones((len(answers), 1)), evidence.n_classes + 1))
        cast = counts[:, :-1].sum(axis=1)
        return np.asarray((cast - counts[:, :-1].max(axis=1)) / np.maximum(cast, 1))
    unanswered = np.isnan(answers).all(axis=0)
    return np.asarray(np.nanstd(np.where(unanswered, 0, answers), axis=0))
