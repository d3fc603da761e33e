"""All that is kept of a fit, and how it answers encoded rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from voteql.core.decision import Decision
from voteql.core.votes import Array, Gives
from voteql.data.dataset import Dataset
from voteql.data.drift import column_summaries
from voteql.data.frame import Frame
from voteql.data.row_sketch import RowSketch
from voteql.data.schema import Schema
from voteql.data.summary import ColumnSummary, TrainingSummary
from voteql.engine.jobs import Graph
from voteql.engine.scheduler import Engine
from voteql.errors import RunError, VoteQLError, mistake
from voteql.kinds.common.fitted import Answerer, Fitted
from voteql.threads import Cancelled, parallel_map

PROPORTIONS = ("probabilities", "shares")
_SUMMARISED_ANSWERS = 200
FEW_ROWS = 64  # up to here, starting a thread costs more than the answers do
_SMALLEST_PIECE, _LARGEST_PIECE = 2_048, 65_536


@dataclass(frozen=True)
class TrainedModel:
    name: str
    spec: str
    schema: Schema
    fitted: Fitted
    gives: Gives
    rejects: bool  # whether the spec asks for it; blank voters can reject rows in any case
    labels: Array | None  # `schema.classes` in the caller's own type; None for regression
    member_names: tuple[str, ...]
    outline: Any
    rejected_label: Any = None  # what `predict` gives a rejected row, unless it is told otherwise
    sample: Dataset | None = None  # training rows, held only until `settled` sums up its answers

    @property
    def has_probabilities(self) -> bool:
        return self.gives in PROPORTIONS

    def remembering(self, table: Dataset) -> TrainedModel:
        """With what it keeps of its training rows, to compare later ones with."""
        summary = TrainingSummary(column_summaries(table, self.schema))
        schema = replace(self.schema, summary=summary, trained_on=RowSketch.of(table))
        some = np.unique(np.random.default_rng(0).integers(len(table), size=_SUMMARISED_ANSWERS))
        return replace(self, schema=schema, sample=table[some])

    def settled(self) -> TrainedModel:
        """As it may leave the process. Most fits in a search never do, and so skip this."""
        if self.sample is None or self.schema.summary is None:
            return self
        cells = answer_cells(self.decide(self.sample, Engine(jobs=1)))
        answers = ColumnSummary.of("", "category" if self.schema.classes else "number", cells)
        schema = replace(self.schema, summary=replace(self.schema.summary, answers=answers))
        return replace(self, schema=schema, sample=None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self.settled())

    def check_probabilities(self) -> None:
        if self.gives == "values":
            raise mistake(f"`{self.name}` predicts values, so it has no probabilities")
        if not self.has_probabilities:
            cure = "fit it with the option `probability`, as in `svm[probability]`"
            raise mistake(f"`{self.name}` gives no probabilities", cure)

    def decide(self, table: Dataset, engine: Engine | None) -> Decision:
        """With no engine, on this thread."""
        if engine is None:
            return _unanswered(self._answer(self.fitted.decide, Frame.of(table)), table)
        return self.ask([self.fitted.decide], table, engine)[0]

    def ask(self, answerers: Sequence[Answerer], table: Dataset, engine: Engine) -> list[Decision]:
        """The rows go in pieces, which bounds memory and keeps the engine's threads busy."""
        frame, graph = Frame.of(table), Graph()
        step = min(_LARGEST_PIECE, max(_SMALLEST_PIECE, -(-len(frame) // engine.jobs)))

        def piece(start: int) -> list[Decision]:
            rows = frame.take(slice(start, start + step))
            return [self._answer(answerer, rows) for answerer in answerers]

        def pieces() -> list[list[Decision]]:
            return parallel_map(piece, range(0, len(frame), step))

        job = graph.add("predict", None, pieces)
        answers = engine.run(graph, [job])[job].value
        decisions = (Decision.join(list(parts)) for parts in zip(*answers, strict=True))
        return [_unanswered(decision, table) for decision in decisions]

    def _answer(self, answerer: Answerer, frame: Frame) -> Decision:
        try:
            return answerer(frame)
        except (Cancelled, VoteQLError, MemoryError):
            raise
        except Exception as failure:
            cause = str(failure).strip() or type(failure).__name__
            raise RunError(f"`{self.name}` failed while predicting: {cause}") from failure


def answer_cells(decision: Decision) -> Array:
    """Its answers as the cells of a column."""
    return np.where(decision.rejected, np.nan, decision.prediction)


def _unanswered(decision: Decision, table: Dataset) -> Decision:
    """The model took an unreadable cell for a blank, and nothing of that answer may get out."""
    if (rows := table.unreadable) is None:
        return decision
    blanked = {}
    for name, array in decision.arrays().items():
        blanked[name] = array.copy()
        blanked[name][rows] = np.nan if array.dtype.kind == "f" else 0
    return decision.from_arrays(blanked | {"rejected": decision.rejected | rows})
