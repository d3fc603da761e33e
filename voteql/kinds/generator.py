"""What a generator made: members of one kind, whose first n are the committee of size n."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from voteql.core.decision import Decision
from voteql.core.votes import Array
from voteql.data.frame import Frame
from voteql.kinds.common.aggregator import Vote
from voteql.kinds.learner import Fitted
from voteql.threads import check_cancelled, parallel_map

_PIECE_ROWS = 16_384
_SHARED_ROWS = 2_048  # below this, a second thread costs more than it saves
_HELD_CELLS = 2**21


@dataclass(frozen=True)
class Generated:
    vote: Vote
    members: tuple[Fitted, ...]
    joined: Any = None  # in place of `members`, where the rule is their plain mean
    stopped: str | None = None
    seen: tuple[Array, ...] = field(default=(), repr=False)  # each member's rows, as packed bits

    def __len__(self) -> int:
        return len(self.vote.weights)

    def first(self, size: int) -> Generated:
        size = min(size, len(self))
        vote = replace(self.vote, weights=self.vote.weights[:size])
        joined = None if self.joined is None else self.joined.first(size)
        return Generated(vote, self.members[:size], joined)

    def decide(self, frame: Frame) -> Decision:
        return self.decide_each(frame, [len(self)])[0]

    def decide_each(self, frame: Frame, sizes: Sequence[int]) -> list[Decision]:
        """`sizes` rise."""
        rows = len(frame)
        step = min(_PIECE_ROWS, max(_SHARED_ROWS, rows + 1) // 2)
        if not self.vote.rule.additive:
            step = min(step, max(64, _HELD_CELLS // len(self) // max(1, self.vote.n_classes)))
        if rows <= step:
            return self._decide_each(frame, sizes)
        pieces = parallel_map(
            lambda start: self._decide_each(frame.take(slice(start, start + step)), sizes),
            range(0, rows, step),
        )
        return [Decision.join(list(parts)) for parts in zip(*pieces, strict=True)]

    def _decide_each(self, frame: Frame, sizes: Sequence[int]) -> list[Decision]:
        vote, done, decisions = self.vote, 0, []
        tally, sums = vote.start(), np.zeros((len(frame), max(1, vote.n_classes)))
        for size in (min(size, len(self)) for size in sizes):
            if self.joined is None:
                for at in range(done, size):
                    check_cancelled()
                    tally = vote.add(tally, self.members[at].decide(frame), vote.weights[at])
            else:
                self.joined.add(frame.X, sums, done, size)
                summed = sums if vote.n_classes else sums[:, 0]
                tally = replace(tally, total=size, cast=size, summed=summed)
            decisions.append(vote.finish(tally, frame))
            done = size
        return decisions

    def member_decision(self, at: int, frame: Frame) -> Decision:
        if self.joined is None:
            return self.members[at].decide(frame)
        out = np.zeros((len(frame), max(1, self.vote.n_classes)))
        self.joined.add(frame.X, out, at, at + 1)
        return (
            Decision.of(out.argmax(axis=1), out) if self.vote.n_classes else Decision.of(out[:, 0])
        )

    def out_of_bag(self, frame: Frame, size: int) -> Decision:
        """Each training row, answered by the members that never saw it; rejected if all did."""
        vote, size = self.vote, min(size, len(self))
        unseen = [np.unpackbits(bits, count=len(frame)) == 0 for bits in self.seen[:size]]

        def piece(start: int) -> Decision:
            rows = slice(start, start + step)
            part, tally = frame.take(rows), vote.start()
            for at in range(size):
                check_cancelled()
                decision = self.member_decision(at, part)
                decision = replace(decision, rejected=decision.rejected | ~unseen[at][rows])
                tally = vote.add(tally, decision, vote.weights[at])
            return vote.finish(tally, part)

        held = 1 if vote.rule.additive else size
        step = min(_PIECE_ROWS, max(64, _HELD_CELLS // held // max(16, vote.n_classes)))
        return Decision.join(parallel_map(piece, range(0, len(frame), step)))
