"""`combine`: the aggregation core alone, on votes that the caller already has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeGuard, get_args

import numpy as np
from numpy.typing import ArrayLike

from voteql import limits
from voteql.core.decision import Decision
from voteql.core.draws import draws
from voteql.core.votes import Array, Gives, Votes
from voteql.core.winners import Ties
from voteql.errors import did_you_mean, listing, mistake
from voteql.kinds.common.aggregator import Aggregator
from voteql.plugin.definitions import Rule, TrainedRule
from voteql.plugin.training import HeldOut, Learned
from voteql.registry import registry

_DIRECT_LABELS = 256  # whole labels below this are counted as they are, with no sort
_PIECE_CELLS = 2**19  # a piece's temporary arrays stay in the processor's cache
_FEWEST_PIECE_ROWS = 16_384


def combine(
    rule: str,
    votes: ArrayLike,
    weights: Sequence[float] | Array | None = None,
    *,
    seed: int = 0,
    ties: Ties = "random",
    classes: ArrayLike | None = None,
) -> Decision:
    """Apply a rule to (members, rows) of labels or values, or (members, rows, classes).

    The rule is a fixed one, or a trained one that needs no target and so learns from these votes.
    A data frame has a row for each item and a column for each member.
    None or NaN is an abstention. `classes` names the columns of probabilities; the result's
    `classes` names those of its `scores`. A tie's draw depends on the seed and the row's position.
    """
    definition, values = _rule(rule), _checked(votes)
    if ties not in get_args(Ties) or (ties == "soft" and values.ndim < 3):
        raise mistake(f"`ties` cannot be {ties!r} here", "use random, first or reject")
    member_weights = _weights(weights, len(values), definition)
    absent = _absent(values)
    labels, probabilities = None, None
    if values.ndim == 3:
        labels = np.arange(values.shape[2]) if classes is None else np.asarray(classes)
        values = probabilities = _probabilities(values, absent, labels, definition)
        values = values.argmax(axis=2) if definition.reads == "labels" else values
    elif definition.reads == "labels":
        labels, values = _coded(values, absent)
    elif "regression" not in definition.tasks:
        cure = "give (members, rows, classes), or vote on labels with `hard`"
        raise mistake(f"`{rule}` needs probabilities, and the votes have two dimensions", cure)
    else:
        values = _numbers(values, absent, rule)
    n_classes = 0 if labels is None else len(labels)
    aggregator = Aggregator(definition.name, definition.defaults, "scores", n_classes, ties, seed)
    if isinstance(definition, TrainedRule):
        cast = member_weights if absent is None else member_weights * ~absent
        learned = _learned(definition, Votes(values, cast, n_classes))
        aggregator = replace(aggregator, arrays=dict(learned.arrays))
        if learned.weights is not None:
            member_weights = member_weights * learned.weights[:, None]
    empty = aggregator.start()
    step = max(_FEWEST_PIECE_ROWS, _PIECE_CELLS // (len(values) + n_classes))

    def piece(start: int) -> Decision:
        rows = slice(start, start + step)
        cast = member_weights if absent is None else member_weights * ~absent[:, rows]
        leaning = probabilities[:, rows] if ties == "soft" and probabilities is not None else None
        tally = empty.add(Votes(values[:, rows], cast, n_classes), member_weights.sum(), leaning)
        return tally.decide(ties, lambda at: draws(at + start, seed))

    decision = Decision.join([piece(start) for start in range(0, values.shape[1], step)])
    if labels is None:
        return decision
    return replace(decision, prediction=labels.take(decision.prediction), classes=labels)


def _rule(name: str) -> Rule | TrainedRule:
    entry = registry().find(name) if registry().knows(name) else None
    if entry is None or not _needs_only_votes(entry.definition):
        known = [e.definition.name for e in registry().entries if _needs_only_votes(e.definition)]
        cure = did_you_mean(name, known) or f"choose from {listing(known)}"
        raise mistake(f"there is no fixed rule `{name}`, nor one that learns with no target", cure)
    return entry.definition


def _needs_only_votes(definition: object) -> TypeGuard[Rule | TrainedRule]:
    if isinstance(definition, TrainedRule):
        return not definition.supervised and definition.features is None
    return isinstance(definition, Rule)


def _learned(rule: TrainedRule, votes: Votes) -> Learned:
    gives: Gives = "probabilities" if votes.values.ndim == 3 else "labels"
    each = (gives if votes.n_classes else "values",) * len(votes.values)
    return rule.fit(HeldOut(votes, each, np.empty(0), None, "", lambda _: np.nan), **rule.defaults)


def _checked(votes: ArrayLike) -> Array:
    cure = "give (members, rows) of labels or values, or (members, rows, classes)"
    if not isinstance(votes, np.ndarray | Sequence):
        votes = _by_member(votes)
    try:
        values = np.asarray(votes)
    except ValueError:
        raise mistake("the members' votes differ in length", cure) from None
    if values.ndim not in (2, 3) or not values.size:
        raise mistake(f"the votes have shape {values.shape}", cure)
    if values.dtype.kind == "U" and not isinstance(votes, np.ndarray) and (values == "nan").any():
        return np.asarray(votes, dtype=object)  # numpy has spelt a NaN among text as a word
    return values


def _by_member(votes: Any) -> Any:
    """A data frame's columns as the rows of an array; anything else as it is."""
    import narwhals

    if narwhals.dependencies.is_pandas_dataframe(votes):
        votes = votes.set_axis(range(votes.shape[1]), axis="columns")  # its names can repeat
    frame = narwhals.from_native(votes, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        return votes
    return np.array([_with_abstentions(column) for column in frame.iter_columns()])


def _with_abstentions(column: Any) -> Array:
    if column.dtype.is_float() or not column.null_count():
        return np.asarray(column.to_numpy())
    cells = np.full(len(column), None)  # NaN would turn whole labels into decimals
    cells[~column.is_null().to_numpy()] = column.drop_nulls().to_numpy()
    return cells


def _weights(weights: Any, members: int, rule: Rule | TrainedRule) -> Array:
    given = np.ones(members) if weights is None else np.asarray(weights, dtype=float)
    if given.shape != (members,):
        raise mistake(f"there are {given.size} weights for {members} members", "give one for each")
    if not (np.isfinite(given).all() and given.min() >= 0 and given.any()):
        raise mistake("weights must be finite, none negative and not all zero")
    if not (isinstance(rule, Rule) and rule.weighted) and len(set(given) - {0}) > 1:
        raise mistake(f"`{rule.name}` does not weigh its members", "use only weights of 1 and 0")
    return given[:, None]


def _absent(values: Array) -> Array | None:
    if values.dtype.kind not in "fO":
        return None
    blank = values != values
    blank = blank | np.equal(values, np.array(None)) if values.dtype.kind == "O" else blank
    if not blank.any():
        return None
    return np.asarray(blank.any(axis=2) if values.ndim == 3 else blank)


def _numbers(values: Array, absent: Array | None, rule: str) -> Array:
    if absent is not None:
        values = np.where(absent.reshape(absent.shape + (1,) * (values.ndim - 2)), 0, values)
    try:
        numbers = values.astype(float, copy=False)
    except (ValueError, TypeError):
        raise mistake(f"`{rule}` needs numbers", "vote on labels with `hard`") from None
    if not np.isfinite(numbers).all():
        raise mistake("the votes hold an infinite value", "use NaN for an abstention")
    return numbers


def _probabilities(
    values: Array, absent: Array | None, labels: Array, rule: Rule | TrainedRule
) -> Array:
    if "classification" not in rule.tasks:
        raise mistake(f"`{rule.name}` is for values", "average probabilities with `soft`")
    if labels.shape != values.shape[2:]:
        raise mistake(f"there are {labels.size} classes for {values.shape[2]} columns")
    numbers = _numbers(values, absent, rule.name)
    if rule.reads == "probabilities" and numbers.min() < 0:
        raise mistake("a probability is negative", "give numbers from 0 to 1")
    return numbers


def _coded(values: Array, absent: Array | None) -> tuple[Array, Array]:
    """The labels that occur, and each vote as an index into them."""
    if values.dtype.kind in "iu":
        # Read as unsigned, a negative label is huge, so one pass checks both ends.
        top = int(values.view(values.dtype.str.replace("i", "u")).max())
        if top < _DIRECT_LABELS:
            codes = values.astype(np.uint8)
            seen = np.bincount(codes[:, :1_000].ravel(), minlength=top + 1) > 0
            if seen.all():
                return np.arange(top + 1, dtype=values.dtype), codes
            seen = np.bincount(codes.ravel()) > 0
            positions = (seen.cumsum() - 1).astype(np.uint8)
            return np.flatnonzero(seen).astype(values.dtype), positions[codes]
    cast = values if absent is None else values[~absent]
    try:
        labels = np.unique(cast) if cast.size else values.ravel()[:1]
    except TypeError:
        raise mistake("the labels mix text and numbers", "give them all one type") from None
    if len(labels) > limits.CLASSES:
        message = f"the votes hold {len(labels):,} labels, and the limit is {limits.CLASSES:,}"
        raise mistake(message, "combine values with `mean` or `median`")
    if not cast.size:
        return labels, np.zeros(values.shape, dtype=np.uint8)
    return labels, np.searchsorted(
        labels, values if absent is None else np.where(absent, labels[0], values)
    )
