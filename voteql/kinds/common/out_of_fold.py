"""Members' answers on rows that they did not see, and the members that then answer new rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from voteql.core.decision import Decision, averaged
from voteql.core.votes import Array
from voteql.data.frame import Frame
from voteql.digests import salted
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import HeldOutRows, InnerSplit, RowSet
from voteql.errors import counted, mistake
from voteql.kinds.common.fitted import Fitted
from voteql.kinds.common.node import Node
from voteql.plugin.formats import Format
from voteql.stored import require


def inner_folds(
    builder: JobBuilder, node: Node, train: RowSet, split: InnerSplit | None = None
) -> HeldOutRows:
    """By `split`, or else by the node's own."""
    split = split or node.inner_split
    assert split is not None
    if held := train.held_out(replace(split, seed=salted(split.seed, builder.salt))):
        return held
    raise mistake(
        f"`{node.text}` needs to split its {counted(len(train), 'training row')}, "
        "which are all of one group or one time",
        "train on more with `evaluate holdout(0.25)`, or use a fixed rule such as `soft`",
        node.span,
    )


def out_of_fold(
    builder: JobBuilder, node: Node, members: Sequence[Node], train: RowSet
) -> tuple[list[Job], RowSet]:
    """A job for each member's out-of-fold decision, and the rows that those are about."""
    assert node.inner_split is not None
    if not node.inner_split.holdout and not any(it.fits.planned or it.learns for it in members):
        return [member.decide(builder, train, train) for member in members], train
    held, decisions = inner_folds(builder, node, train), []
    for member in members:
        parts = [member.decide(builder, *fold) for fold in held.folds]
        decisions.append(builder.add("lazy", member, _in_row_order, parts, held.order))
    return decisions, held.rows


def cross_fitted(
    builder: JobBuilder,
    node: Node,
    split: InnerSplit,
    rows: RowSet,
    decide: Callable[[JobBuilder, RowSet, RowSet], Job],
) -> tuple[Job, RowSet]:
    """Each fold of `rows`, answered after learning from the others; and the rows so answered."""
    held = inner_folds(builder, node, rows, split)
    parts = [decide(builder, *fold) for fold in held.folds]
    return builder.add("lazy", node, _in_row_order, parts, held.order), held.rows


def _in_row_order(parts: Sequence[Decision], order: Array) -> Decision:
    return Decision.join(parts).take(order)


def member_decision(
    builder: JobBuilder, node: Node, member: Node, train: RowSet, test: RowSet
) -> Job:
    row_sets = _fitted_on(builder, node, member, train)
    parts = [member.decide(builder, rows, test) for rows in row_sets]
    if len(parts) == 1:
        return parts[0]
    return builder.add("light", member, averaged, parts, builder.n_classes, _by_margin(member))


def member_fit(builder: JobBuilder, node: Node, member: Node, train: RowSet) -> Job:
    models = tuple(member.fit(builder, rows) for rows in _fitted_on(builder, node, member, train))
    if len(models) == 1:
        return models[0]
    return builder.add("light", member, FoldAverage, models, builder.n_classes, _by_margin(member))


def _fitted_on(builder: JobBuilder, node: Node, member: Node, train: RowSet) -> list[RowSet]:
    """All the training rows; or, under `refit=false`, those of each inner fold."""
    if node.inner_split is None or node.inner_split.refit or not member.learns:
        return [train]
    return [rows for rows, _ in inner_folds(builder, node, train).folds]


def _by_margin(member: Node) -> bool:
    return member.gives == "margins"


@dataclass(frozen=True)
class FoldAverage(Fitted):
    """The inner folds' fits of one model."""

    models: tuple[Fitted, ...]
    n_classes: int
    top_score_wins: bool = True

    def decide(self, frame: Frame) -> Decision:
        decisions = [model.decide(frame) for model in self.models]
        return averaged(decisions, self.n_classes, self.top_score_wins)

    def outline(self, node: Node) -> dict[str, Any]:
        return self.models[0].outline(node)

    def check(self) -> None:
        require(self.models, "it has no models")


FORMATS = (Format.of("averaged", FoldAverage),)
