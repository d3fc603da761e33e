"""Why a model gave each answer: effects on the table's own columns, from its answers alone."""

from __future__ import annotations

import zlib
from dataclasses import dataclass

import numpy as np

from voteql.core.aggregation import one_hot
from voteql.core.decision import Decision
from voteql.core.shapley import TYPICAL_ROWS, Walks
from voteql.core.votes import Array
from voteql.data.dataset import Dataset
from voteql.data.hybrids import hybrids, typical_rows
from voteql.engine.scheduler import Engine
from voteql.errors import mistake
from voteql.trained import TrainedModel

_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Reasons:
    """`base + effects.sum(axis=1)` is each row's value, or the probability of the positive class.

    With more than two classes it is that of the row's answer. A row with no answer has NaN.
    """

    columns: tuple[str, ...]
    effects: Array  # (rows, columns)
    base: Array  # for each row: the same figure, averaged over typical rows


def _positions(name: str) -> Array:
    """Evenly spread, in an order of the column's own, so that no other column bears on it."""
    random = np.random.default_rng(zlib.crc32(name.casefold().encode(errors="replace")))
    return (random.permutation(TYPICAL_ROWS) + 0.5) / TYPICAL_ROWS


class Explainer:
    def __init__(self, trained: TrainedModel, engine: Engine) -> None:
        self._trained, self._engine, self._schema = trained, engine, trained.schema
        if self._schema.crowd:
            message = "votes in long form have no columns to give as reasons"
            raise mistake(message, "see each voter's answer with `--votes`")
        self.columns = self._schema.inputs
        self.typical = typical_rows(self._schema, _positions)
        self._walks = Walks.over(len(self.columns))

    def reasons(self, table: Dataset, decision: Decision) -> Reasons:
        classes = decision.prediction
        if len(self._schema.classes) <= 2:
            classes = np.full(len(table), self._schema.positive or 0)
        nothing = np.zeros((TYPICAL_ROWS, len(self.columns)), dtype=bool)
        starts = self.outputs(table, np.zeros(TYPICAL_ROWS, int), np.arange(TYPICAL_ROWS), nothing)
        ends = self._outputs_of(decision)[np.arange(len(table)), classes]
        cells = self._walks.ranks.size * max(len(self.columns), starts.shape[1])
        step = max(1, _CELLS_AT_ONCE // cells)
        effects = np.full((len(table), len(self.columns)), np.nan)
        answered = np.flatnonzero(~np.isnan(ends))
        for rows in (answered[at : at + step] for at in range(0, len(answered), step)):
            some = classes[rows]
            effects[rows] = self._effects(table[rows], some, starts[:, some].T, ends[rows])
        base = np.nan_to_num(starts).mean(axis=0)[classes]
        return Reasons(self.columns, effects, np.where(np.isnan(ends), np.nan, base))

    def _effects(self, table: Dataset, classes: Array, starts: Array, ends: Array) -> Array:
        walks, width = self._walks, len(self.columns)
        values = np.empty((len(table), len(walks.starts), width + 1))
        values[:, :, 0], values[:, :, -1] = starts[:, walks.starts], ends[:, None]
        rows, walk, step = np.indices((len(table), len(walks.starts), width - 1)).reshape(3, -1)
        if len(rows):
            outputs = self.outputs(
                table, rows, walks.starts[walk], walks.ranks[walk] <= step[:, None]
            )
            values[rows, walk, step + 1] = outputs[np.arange(len(rows)), classes[rows]]
        # Where blank voters leave no value, any fixed one keeps the sum exact.
        return walks.effects(np.nan_to_num(values))

    def outputs(self, table: Dataset, rows: Array, partners: Array, real: Array) -> Array:
        """For rows with the `real` cells of `table`, and the other cells of typical rows."""
        from_real = dict(zip(self.columns, np.ascontiguousarray(real.T), strict=True))
        mixed = hybrids(self._schema, table, self.typical, (rows, partners), from_real)
        return self._outputs_of(self._trained.decide(mixed, self._engine))

    def _outputs_of(self, decision: Decision) -> Array:
        """(rows, classes) of scores, or (rows, 1) of values."""
        if decision.scores is not None:
            return decision.scores
        classes = len(self._schema.classes)
        outputs = one_hot(decision.prediction, classes) if classes else decision.prediction[:, None]
        return np.where(decision.rejected[:, None], np.nan, outputs)
