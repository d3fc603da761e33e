"""A rule at work: votes are added as they arrive, then decided."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import numpy as np

from voteql.core.aggregation import normalised, weighted_sum
from voteql.core.decision import Decision
from voteql.core.votes import Array, Votes
from voteql.core.winners import Draw, Ties, has_quorum, pick_winners


@dataclass(frozen=True, kw_only=True)
class Arithmetic:
    """How a rule turns votes into (rows, classes) scores, or into one value a row.

    An `additive` rule's `combine` is a sum over members, so they never have to be held together.
    `finish(sum, weight)` then turns the sum into scores; `weight` is what was cast on each row.
    """

    combine: Callable[..., Array]
    gives: Literal["probabilities", "shares"] = "probabilities"
    additive: bool = False
    finish: Callable[[Array, Array], Array] | None = None
    quorum: float | None = None  # reject unless a class has more than this share of the weight
    standing: Callable[..., Array] | None = None  # from the scores, what the winner has most of


@dataclass(frozen=True)
class Tally:
    rule: Arithmetic
    n_classes: int
    of_votes_cast: bool = False  # shares and the quorum leave abstentions out
    total: float = 0.0  # all the weight, abstentions included
    cast: Array | float = 0.0
    summed: Array | None = None
    held: tuple[Votes, ...] = ()
    preference: Array | None = None  # summed probabilities, for `ties soft`

    def add(self, votes: Votes, total: float, probabilities: Array | None = None) -> Tally:
        summed, held, preference = self.summed, self.held, self.preference
        if probabilities is not None:
            preference = _plus(preference, weighted_sum(replace(votes, values=probabilities)))
        if self.rule.additive:
            summed = _plus(summed, self.rule.combine(votes))
        else:
            held = (*held, votes)
        total, cast = self.total + total, self.cast + votes.weights.sum(axis=0)
        return Tally(
            self.rule, self.n_classes, self.of_votes_cast, total, cast, summed, held, preference
        )

    def decide(self, ties: Ties, draw: Draw) -> Decision:
        rule = self.rule
        scores = rule.combine(join_votes(self.held)) if self.summed is None else self.summed
        cast = np.asarray(self.cast, dtype=float).reshape(-1)
        silent = np.zeros(len(scores), dtype=bool) | (cast <= 0)
        cast = np.where(cast > 0, cast, 1.0)
        whole = cast if self.of_votes_cast else np.array([self.total])
        if rule.finish:
            scores = rule.finish(scores, cast)
        if not self.n_classes:
            return Decision(np.where(silent, np.nan, scores), None, silent, np.zeros_like(silent))
        if rule.quorum is not None:
            rejected = ~has_quorum(scores, whole, rule.quorum)
            winners, _ = pick_winners(scores)
            return Decision(winners, scores / whole[:, None], rejected, np.zeros_like(rejected))
        standing = rule.standing(scores) if rule.standing else scores
        winners, tied = pick_winners(standing, None if ties == "first" else draw, self.preference)
        tied &= ~silent
        shares = scores / whole[:, None] if rule.gives == "shares" else normalised(scores)
        return Decision(winners, shares, silent | tied if ties == "reject" else silent, tied)


def join_votes(parts: tuple[Votes, ...]) -> Votes:
    if len(parts) == 1:
        return parts[0]
    weights = [part.weights for part in parts]
    if (width := max(each.shape[1] for each in weights)) > 1:
        weights = [np.broadcast_to(each, (len(each), width)) for each in weights]
    values = np.concatenate([part.values for part in parts])
    return replace(parts[0], values=values, weights=np.concatenate(weights))


def stack_votes(parts: Iterator[Votes], members: int) -> Votes:
    """`join_votes` of one member at a time, each of which can be freed before the next."""
    first = next(parts)
    values, weights = np.empty((members, *first.values.shape[1:]), first.values.dtype), []
    for at, part in enumerate(chain([first], parts)):
        values[at] = part.values[0]
        weights.append(part.weights[0])
    return replace(first, values=values, weights=np.array(np.broadcast_arrays(*weights)))


def _plus(so_far: Array | None, more: Array) -> Array:
    # Counts arrive in the smallest integer type that holds them, which a sum could overflow.
    return more if so_far is None else np.add(so_far, more, dtype=float)
