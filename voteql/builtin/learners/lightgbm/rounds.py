"""Runs LightGBM inside the thread budget, stopping early on rows that cannot leak."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from voteql.builtin.learners.lightgbm.boosted_trees import BoostedTrees, read_forest
from voteql.plugin import (
    Array,
    Gives,
    Training,
    check_cancelled,
    row_weights,
    spare_threads,
    validation_split,
)

if TYPE_CHECKING:
    from voteql.builtin.learners.lightgbm.booster import Booster

MODULES = ("voteql.builtin.learners.lightgbm.booster", "voteql.trees")
LOG_LINKED = ("poisson", "gamma", "tweedie")
MOST_LEAVES = 131_072
_CELLS_WORTH_THREADS = 200_000


@dataclass(frozen=True)
class Stopping:
    share: float  # of the rows, or a number of them, to watch
    patience: int
    tolerance: float
    keep_best: bool  # drop the rounds after the best


def boost(
    training: Training,
    parameters: dict[str, Any],
    rounds: int,
    class_weight: Any,
    stopping: Stopping | None,
    scale: float = 1.0,
) -> BoostedTrees:
    """`parameters` are LightGBM's. A regression target is fitted in units of `scale`."""
    from voteql.builtin.learners.lightgbm.booster import Rows, new_booster

    classes = len(training.labels)
    width = classes if classes > 2 else 1
    parameters = parameters | {"seed": training.seed % 2**31, "num_class": width}
    if classes:
        parameters["objective"] = "multiclass" if classes > 2 else "binary"
    log_link = parameters["objective"] in LOG_LINKED
    if log_link:
        _check_positive(training.y, parameters["objective"])
    # LightGBM keeps targets in single precision, which would lose small changes in a large one.
    offset = 0.0 if classes or log_link else float(np.median(training.y))
    y = (training.y - offset) / scale
    split = validation_split(training, stopping.share) if stopping else None
    every = Rows(training.X, y, row_weights(training, class_weight))
    trained, watched = every, None
    if split:
        trained, watched = (Rows(*(_at(part, rows) for part in every)) for rows in split)
    large = training.X.size >= _CELLS_WORTH_THREADS
    with (
        spare_threads() if large else nullcontext(1) as threads,
        new_booster(parameters, trained, watched, threads) as booster,
    ):
        text = booster.text(_grow(booster, rounds, stopping if split else None))
    gives: Gives = "probabilities" if classes else "values"
    forest = read_forest(text, training.X.shape[1], width)
    return BoostedTrees(forest, gives, offset, scale, log_link)


def _check_positive(y: Array, loss: str) -> None:
    if y.min() < 0 or y.max() == 0 or (loss == "gamma" and y.min() == 0):
        raise ValueError(f"the {loss} loss needs a positive target, and one value is {y.min():g}")


def _at(part: Any, rows: Array) -> Any:
    return None if part is None else part.take(rows, axis=0)


def _grow(booster: Booster, rounds: int, stopping: Stopping | None) -> int:
    """Add trees, and return how many rounds of them to keep."""
    best_loss, best_round = np.inf, 0
    for done in range(1, rounds + 1):
        check_cancelled()
        booster.add_round()
        if stopping:
            loss = booster.watched_loss()
            if loss < best_loss - stopping.tolerance:
                best_loss, best_round = loss, booster.rounds()
            elif done - best_round >= stopping.patience:
                break
    return best_round if stopping and stopping.keep_best else rounds
