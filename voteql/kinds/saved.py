"""`saved["FILE.vqm"]`: a model that is fitted already, and reads the table by its own schema."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

from voteql.core.decision import Decision
from voteql.core.votes import Array, Gives
from voteql.data.frame import Frame
from voteql.data.schema import Schema
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import RowSet
from voteql.errors import Span
from voteql.kinds.common.alignment import UNKNOWN, aligned, fit_places
from voteql.kinds.common.context import Context, SavedModel
from voteql.kinds.common.fitted import Fitted
from voteql.kinds.common.node import Node
from voteql.plugin.formats import Format
from voteql.stored import is_array, require


def saved_node(saved: SavedModel | None, context: Context, span: Span) -> Node:
    """With no file at hand, as in an editor, it is of the kind that suits every combiner."""
    if saved is None:
        gives: Gives = "values" if context.task == "regression" else "probabilities"
        return SavedNode(content="", model=None, can_reject=False, gives=gives)
    guest, schema = saved.guest, context.schema
    context.check_task(f"`{guest.name}`", (guest.schema.task,), span)
    places = fit_places(guest.name, guest.schema.classes, context, span)
    n_classes = len(schema.classes) if schema else 0
    model = FittedSaved(guest.key, saved.fitted, saved.gives, places, n_classes)
    return SavedNode(content=guest.key, model=model, can_reject=saved.rejects, gives=saved.gives)


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedNode(Node):
    tag = "Saved"

    content: str  # a digest of the file
    model: FittedSaved | None = field(compare=False)
    can_reject: bool

    @property
    def rejects(self) -> bool:
        return self.can_reject

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return (self.content,)

    def facts(self) -> list[str]:
        return ["fitted already"]

    def decision_job(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        return builder.add("lazy", self, _decide, self, test.job, stored=True)

    def fit(self, builder: JobBuilder, train: RowSet) -> Job:
        return builder.add("lazy", self, getattr, self, "model")


def _decide(node: SavedNode, frame: Frame) -> Decision:
    assert node.model is not None
    return node.model.decide(frame)


@dataclass(frozen=True)
class FittedSaved(Fitted):
    guest: str  # the key of its schema, and of its rows in a dataset
    model: Fitted
    gives: Gives
    places: Array  # of its classes among the table's
    n_classes: int

    @property
    def parts(self) -> tuple[Fitted, ...]:
        """Its model belongs to another schema, so nothing that walks this one may enter it."""
        return ()

    def decide(self, frame: Frame) -> Decision:
        table = frame.table.guests[self.guest]
        decision = self.model.decide(Frame(table.X[frame.rows], table, frame.rows))
        decision = replace(decision, lower=None, upper=None)
        if not self.n_classes:
            return decision
        return aligned(decision, self.places, self.n_classes, self.gives)

    def combiner_names(self) -> tuple[str, ...]:
        return tuple(name for part in self.model.walk() for name in part.combiner_names())

    def check_against(self, schema: Schema) -> None:
        super().check_against(schema)
        own = next((guest.schema for guest in schema.guests if guest.key == self.guest), None)
        if own is None:
            raise ValueError("a saved member has no schema")
        placed = is_array(self.places, len(own.classes), kinds="i")
        within = placed and ((self.places >= UNKNOWN) & (self.places < self.n_classes)).all()
        require(within and own.task == schema.task, "a saved member has other classes")
        for part in self.model.walk():
            part.check_against(own)


FORMATS = (Format.of("saved", FittedSaved),)
