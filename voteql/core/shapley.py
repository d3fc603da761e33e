"""Shapley effects by walks from a typical row to a real one, a column at a time.

Each walk's steps add up to the whole difference, so the effects do too, however few the walks.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from voteql.core.votes import Array

TYPICAL_ROWS = 32
_STEPS = 1_000  # about as many answers for each row, where the columns are few


@dataclass(frozen=True)
class Walks:
    """The same for every row, so that no batch can change a row's effects."""

    starts: Array  # (walks,): each one's typical row
    ranks: Array  # (walks, columns): at which step, from 0, each column takes the real cell

    @staticmethod
    def over(columns: int) -> Walks:
        random = np.random.default_rng(0)
        rounds = min(4, max(1, _STEPS // (2 * TYPICAL_ROWS * columns)))
        pairs = rounds * TYPICAL_ROWS
        # The turns of one order put each column at each step once.
        orders = [random.permutation(columns) for _ in range(-(-pairs // columns))]
        ranks = np.array([(orders[at // columns] + at) % columns for at in range(pairs)])
        starts = np.tile(np.arange(TYPICAL_ROWS), rounds)
        # A walk and its reverse together share out any effect of two columns exactly.
        return Walks(np.tile(starts, 2), np.vstack([ranks, columns - 1 - ranks]))

    def effects(self, values: Array) -> Array:
        """From (rows, walks, columns + 1) of the value after each number of steps."""
        steps = np.take_along_axis(np.diff(values, axis=2), self.ranks[None], axis=2)
        effects: Array = steps.sum(axis=1) / len(self.ranks)
        return effects
