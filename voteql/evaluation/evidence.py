"""A run's held-out decisions, lined up with the right answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np

from voteql.core.decision import Decision
from voteql.core.truth import Truth
from voteql.core.votes import Array
from voteql.evaluation.record import Evaluation, Outcome


class Evidence:
    """Figures about single rows use the first repeat, in which no row is tested twice."""

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation = evaluation
        self.metrics = evaluation.definitions
        self.by_name = {outcome.name: outcome for outcome in evaluation.outcomes}
        self.classifies = evaluation.schema.task == "classification"
        self.labelled = evaluation.tested.y is not None
        self.labels = (*evaluation.schema.classes, *evaluation.tested.unseen_labels)
        self.n_classes = len(evaluation.schema.classes)
        self.folds_per_repeat = len(evaluation.folds) // evaluation.repeats
        self.rows: Array = np.concatenate(
            [fold.rows for fold in evaluation.folds[: self.folds_per_repeat]]
        )

    @cached_property
    def truth(self) -> Truth:
        """For `rows`."""
        return self._truth_of(self.rows)

    @cached_property
    def truths(self) -> list[Truth]:
        """For each fold."""
        return [self._truth_of(fold.rows) for fold in self.evaluation.folds]

    @cached_property
    def trained_on(self) -> Array:
        """For each row of the tested table, whether it is a training row and so no evidence."""
        overlap = self.evaluation.overlap
        if overlap is None or overlap.by_chance:
            return np.zeros(len(self.evaluation.tested), dtype=bool)
        return overlap.rows

    @property
    def held_out(self) -> bool:
        """Whether the scores are mostly of new rows with a known target, and so can be judged."""
        return self.labelled and bool(self.trained_on.mean() <= 0.5)

    @cached_property
    def dummy(self) -> Outcome | None:
        """The baseline to beat. Where folds train each other, it is as if fitted on all the rows.

        Leaving a fold out tilts the rest away from it. Under leave-one-out with equal classes the
        dummy is wrong on every row, and a coin would beat it.
        """
        listed = next(iter(self.with_role("baseline")), None)
        if listed is None or not (
            self.evaluation.folds_train_each_other or self.cheapest_class is not None
        ):
            return listed
        truth, rows = self.truth, len(self.rows)
        if self.classifies:
            shares = np.bincount(truth.y, truth.weights, truth.n_classes) / truth.row_weights.sum()
            answer = shares.argmax() if self.cheapest_class is None else self.cheapest_class
            scores = np.broadcast_to(shares, (rows, len(shares)))
            constant = Decision.of(np.full(rows, answer), scores)
        else:
            constant = Decision.of(np.full(rows, truth.mean(truth.y)))
        decisions = tuple(constant.take(slice(len(each.y))) for each in self.truths)
        metrics = {
            metric: tuple(
                self.metrics[metric].measure(*pair, listed.gives)
                for pair in zip(self.truths, decisions, strict=True)
            )
            for metric in self.evaluation.metrics[:1]
        }
        return replace(listed, decisions=decisions, metrics=metrics)

    @cached_property
    def cheapest_class(self) -> int | None:
        """Where a cost ranks, the constant answer to beat, unless that is the commonest class."""
        metric, truth = self.metrics[self.evaluation.metrics[0]], self.truth
        if not metric.uses_costs or metric.reads != "labels":
            return None
        losses = [metric.loss(truth, np.full(len(truth.y), it)) for it in range(self.n_classes)]
        cheapest = int(np.argmin(losses))
        return None if cheapest == np.bincount(truth.y, truth.weights).argmax() else cheapest

    def _truth_of(self, rows: Array) -> Truth:
        tested = self.evaluation.tested
        assert tested.y is not None
        positive, costs = self.evaluation.schema.positive, self.evaluation.costs
        return Truth(tested.y, tested.weights, self.n_classes, positive, costs).take(rows)

    def decision(self, outcome: Outcome) -> Decision:
        """For `rows`."""
        return Decision.join(list(outcome.decisions[: self.folds_per_repeat]))

    def members(self, outcome: Outcome) -> list[Outcome]:
        return [self.by_name[name] for name in dict.fromkeys(outcome.members)]

    def with_role(self, role: str) -> list[Outcome]:
        return [outcome for outcome in self.evaluation.outcomes if outcome.role == role]

    def answers(self, outcomes: Sequence[Outcome]) -> Array:
        """(outcomes, `rows`). A rejected row holds `n_classes`, or NaN in regression."""
        kind = np.min_scalar_type(self.n_classes) if self.classifies else float
        answers = np.empty((len(outcomes), len(self.rows)), dtype=kind)
        for answer, outcome in zip(answers, outcomes, strict=True):
            decisions = outcome.decisions[: self.folds_per_repeat]
            np.concatenate([each.prediction for each in decisions], out=answer, casting="unsafe")
            rejected = np.concatenate([each.rejected for each in decisions])
            answer[rejected] = self.n_classes if self.classifies else np.nan
        return answers

    def row_numbers(self, rows: Array) -> Array:
        numbers = self.evaluation.tested.row_numbers
        found: Array = rows + 1 if numbers is None else numbers[rows]
        return found


def coverage(*models: Sequence[Decision]) -> float:
    """The share of rows that all the models answered, given their decisions for each fold."""
    rejected = [np.concatenate([each.rejected for each in decisions]) for decisions in models]
    return 1 - int(np.count_nonzero(reduce(np.logical_or, rejected))) / len(rejected[0])
