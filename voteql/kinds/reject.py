"""`reject below` and `reject risk`: a model that leaves its least sure rows unanswered."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from voteql.core.decision import Decision
from voteql.core.risk import safe_threshold
from voteql.core.winners import reject_below
from voteql.data.frame import Frame
from voteql.data.splits import Splitter
from voteql.engine.job_builder import JobBuilder
from voteql.engine.jobs import Job
from voteql.engine.rows import InnerSplit, RowSet
from voteql.errors import mistake
from voteql.kinds.common.clause import ClauseCall, ClauseNode, FittedClause
from voteql.kinds.common.node import Node
from voteql.kinds.common.out_of_fold import out_of_fold
from voteql.kinds.common.requirements import require_output
from voteql.language import syntax
from voteql.language.values import check_word, literal
from voteql.notes import Note, note
from voteql.plugin import options
from voteql.plugin.formats import Format
from voteql.stored import require


def check_clause(clause: syntax.Clause) -> None:
    kind = check_word(clause.values[0], "kind of rejection", ["below", "risk"])
    level = clause.values[1]
    allowed, example = (options.SHARE, 0.8) if kind == "below" else (options.PART, 0.05)
    if not allowed.accepts(literal(level)):
        cure = f"give {allowed.description}, such as {example}"
        raise mistake(f"`reject {kind}` cannot be `{level.text}`", cure, level.span)


def add_clause(node: Node, call: ClauseCall) -> Node:
    clause, context = call.written, call.context
    kind, level = clause.values[0].text, float(clause.values[1].text)
    require_output("`reject`", "probabilities", list(_sources_of_confidence(node)))
    classes = context.shape.n_classes if context.schema else 0
    if kind == "below" and node.gives == "probabilities" and 0 < level * classes <= 1:
        text = (
            f"`{clause.span.text}` rejects no row: the likeliest of {classes} classes "
            f"has a probability of at least 1/{classes}"
        )
        context.notes.append(Note("idle clause", clause.span.text, text))
    return RejectNode(
        model=node,
        level=level,
        split=InnerSplit(call.seed) if kind == "risk" else None,
        gives=node.gives,
        text=f"{node.text} {clause.span.text}",
    )


def _sources_of_confidence(node: Node) -> Iterator[Node]:
    """The models that may answer a row alone, and so need probabilities to be less than sure."""
    if node.gives != "shares":
        yield node
    elif node.answers_by_one_part:
        for part in node.parts:
            yield from _sources_of_confidence(part)


@dataclass(frozen=True, eq=False, kw_only=True)
class RejectNode(ClauseNode):
    tag = "Reject"

    level: float  # a confidence; or, with `split`, the risk to set a threshold for
    split: InnerSplit | None

    @property
    def rejects(self) -> bool:
        return True

    @property
    def inner_split(self) -> InnerSplit | None:
        return self.split

    def threshold(self, builder: JobBuilder, train: RowSet) -> Job | float:
        if self.split is None:
            return self.level
        (decision,), rows = out_of_fold(builder, self, [self.model], train)
        return builder.add("lazy", self, _find_threshold, self.level, decision, rows.job)

    def decision_job(self, builder: JobBuilder, train: RowSet, test: RowSet) -> Job:
        decision = self.model.decide(builder, train, test)
        return builder.add("light", self, reject_below, decision, self.threshold(builder, train))

    def fit(self, builder: JobBuilder, train: RowSet) -> Job:
        model = self.model.fit(builder, train)
        return builder.add("light", self, FittedReject, model, self.threshold(builder, train))


def _find_threshold(risk: float, decision: Decision, frame: Frame) -> float:
    assert decision.confidence is not None
    rows = np.flatnonzero(~decision.rejected)
    units = Splitter(frame.table, frame.rows[rows], False, 0).units if len(rows) else None
    wrong = (decision.prediction != frame.y)[rows]
    weights = None if frame.weights is None else frame.weights[rows]
    threshold = safe_threshold(decision.confidence[rows], wrong, risk, weights, units)
    if threshold is None:
        why = f"no threshold could be shown to keep its error under {risk:g}"
        note("no safe threshold", f"rejects every row: {why}")
    return math.inf if threshold is None else threshold


@dataclass(frozen=True)
class FittedReject(FittedClause):
    threshold: float  # infinite where no threshold was safe

    def decide(self, frame: Frame) -> Decision:
        return reject_below(self.model.decide(frame), self.threshold)

    def check(self) -> None:
        require(self.threshold >= 0, "its threshold is no confidence")


FORMATS = (Format.of("rejecting", FittedReject),)
