"""What a metric must do."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

import voteql
from voteql.core.aggregation import one_hot
from voteql.core.truth import Truth
from voteql.core.votes import Array
from voteql.testing.trials import Trial, require, unwritten

_ROWS = 60


def _example(trial: Trial, noise: float = 1) -> tuple[Truth, Array]:
    """The truth, and what the metric reads of a model that errs by `noise`."""
    random, classes = np.random.default_rng(0), trial.classes
    if not classes:
        y: Array = random.uniform(2, 9, _ROWS)
        return Truth(y, None, 0, None), y + noise * random.uniform(-1, 1, _ROWS)
    y = random.integers(classes, size=_ROWS, dtype=np.int32)
    odds = one_hot(y, classes) + 3 * noise * random.random((_ROWS, classes))
    costs = tuple(map(tuple, 1 - np.eye(classes)))
    truth = Truth(y, None, classes, 1 if classes == 2 else None, costs)
    if trial.definition.reads == "labels":
        return truth, odds.argmax(axis=1)
    return truth, odds / odds.sum(axis=1, keepdims=True)


def it_gives_a_number(trial: Trial) -> None:
    require(math.isfinite(trial.definition.score(*_example(trial))), "the score is not finite")


def arguments_are_not_written(trial: Trial) -> None:
    arguments = _example(trial)
    with unwritten(arguments, "`compute` wrote to its arguments, which others share"):
        trial.definition.score(*arguments)


def the_order_of_rows_changes_nothing(trial: Trial) -> None:
    (truth, output), score = _example(trial), trial.definition.score
    rows = np.random.default_rng(0).permutation(_ROWS)
    shuffled = score(truth.take(rows), output[rows])
    require(math.isclose(shuffled, score(truth, output)), "the same rows got another score")


def it_points_the_right_way(trial: Trial) -> None:
    good, bad = (trial.definition.loss(*_example(trial, noise)) for noise in (0.01, 1))
    require(
        good <= bad, "nearly perfect answers score worse than poor ones: see `higher_is_better`"
    )


def sample_weights_are_honoured(trial: Trial) -> None:
    if not trial.definition.takes_weights:
        return
    (truth, output), score = _example(trial), trial.definition.score
    counts = np.random.default_rng(0).integers(1, 6, _ROWS)
    copies = np.repeat(np.arange(_ROWS), counts)
    weighted = score(replace(truth, weights=counts.astype(float)), output)
    require(
        math.isclose(weighted, score(truth.take(copies), output[copies])),
        "it claims to take sample weights, and a weight of 2 does not count as two rows",
    )


def it_ranks_and_drives_a_rule(trial: Trial) -> None:
    name = trial.definition.name
    costs = "costs {0: 3}\n" if trial.classes else ""
    table = trial.table if trial.classes else trial.table.with_columns(y=trial.table["y"] + 9)
    spec = f"{trial.settings}{costs}metrics {name}\nevaluate holdout(0.4)\n{trial.model}"
    verdict = voteql.run(spec, table, jobs=1).findings.ensembles[0].verdict
    require(verdict is None or verdict.metric == name, "it is undefined on an ordinary run")


CHECKS = (
    it_gives_a_number,
    arguments_are_not_written,
    the_order_of_rows_changes_nothing,
    it_points_the_right_way,
    sample_weights_are_honoured,
    it_ranks_and_drives_a_rule,
)
