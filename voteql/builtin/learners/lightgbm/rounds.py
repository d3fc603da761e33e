"""Runs LightGBM inside the thread budget, stopping early on rows that cannot leak."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from voteql.builtin.learners.lightgbm.boosted_trees import BoostedTrees, read_forest
from voteql.builtin.learners.lightgbm.units import ColumnRanks, target_in_range
from voteql.plugin import (
    Gives,
    Training,
    check_cancelled,
    losses,
    note,
    row_weights,
    spare_threads,
    validation_split,
)

if TYPE_CHECKING:
    from voteql.builtin.learners.lightgbm.booster import Booster

MODULES = ("voteql.builtin.learners.lightgbm.booster", "voteql.trees")
MOST_LEAVES = 131_072
_CELLS_WORTH_THREADS = 200_000


@dataclass(frozen=True)
class EarlyStopping:
    share: float  # of the rows, or a number of them, to watch
    patience: int
    tolerance: float
    keep_best: bool  # drop the rounds after the best


def fit_boosted_trees(
    training: Training,
    parameters: dict[str, Any],
    rounds: int,
    class_weight: Any,
    stopping: EarlyStopping | None,
    standardise: bool = False,
) -> BoostedTrees:
    """`parameters` are LightGBM's, and `monotone` by column name.

    `standardise` fits a value in units of its deviation.
    """
    from voteql.builtin.learners.lightgbm.booster import Samples, new_booster

    classes = len(training.labels)
    width = classes if classes > 2 else 1
    parameters = parameters | {"seed": training.seed % 2**31, "num_class": width}
    if monotone := parameters.pop("monotone"):
        parameters["monotone_constraints"] = ",".join(map(str, training.directions(monotone)))
    if classes:
        parameters["objective"] = "multiclass" if classes > 2 else "binary"
    log_link = parameters["objective"] in losses.LOG_LINKED
    if log_link:
        losses.check_positive(training.y, parameters["objective"])
    y, offset, scale = training.y, 0.0, 1.0
    if not classes:
        y, offset, scale = target_in_range(y, log_link, standardise)
    ranks = ColumnRanks.of(training.X)
    split = validation_split(training, stopping.share) if stopping else None
    every = Samples(ranks.ranked(training.X), y, row_weights(training, class_weight))
    train, validation = every, None
    if split:
        train, validation = every.take(split[0]), every.take(split[1])
    large = training.X.size >= _CELLS_WORTH_THREADS
    with (
        spare_threads() if large else nullcontext(1) as threads,
        new_booster(parameters, train, validation, threads) as booster,
    ):
        text = booster.text(_grow(booster, rounds, stopping if split else None))
    gives: Gives = "probabilities" if classes else "values"
    forest = read_forest(text, training.X.shape[1], width, ranks)
    return BoostedTrees(forest, gives, offset, scale, log_link)


def _grow(booster: Booster, rounds: int, stopping: EarlyStopping | None) -> int:
    """Add trees, and return how many rounds of them to keep."""
    best_loss, best_round = np.inf, 0
    for done in range(1, rounds + 1):
        check_cancelled()
        booster.add_round()
        if stopping:
            loss = booster.validation_loss()
            if loss < best_loss - stopping.tolerance:
                best_loss, best_round = loss, booster.rounds()
            elif done - best_round >= stopping.patience:
                note("best round", f"stopped early at round {done:,}; its best was {best_round:,}")
                break
    return best_round if stopping and stopping.keep_best else rounds
