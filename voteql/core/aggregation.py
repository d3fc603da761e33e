"""The arithmetic of the fixed rules. Nothing here loops over rows."""

import functools
from collections.abc import Sequence

import numpy as np

from voteql.core.votes import Array, Votes

TOLERANCE = 1e-9  # relative; weights 0.1 + 0.2 tie with 0.3
_FEW_CLASSES = 32  # up to here, comparing bytes once per class beats scattering votes
_FEW_COLUMNS = 10
_FEW_MEMBERS = 9


def count_votes(votes: Votes) -> Array:
    """(rows, classes): the weight cast for each class."""
    labels, weights = votes.values, votes.weights
    members, rows = labels.shape
    if votes.n_classes <= _FEW_CLASSES and (weights == 1).all():
        small = labels.astype(np.uint8, copy=False)
        counts = np.empty((votes.n_classes, rows), dtype=np.min_scalar_type(members))
        for label, count in enumerate(counts):
            (small == label).view(np.uint8).sum(axis=0, dtype=counts.dtype, out=count)
        return counts.T
    cells = labels.astype(np.intp) * rows + np.arange(rows)
    cast = np.broadcast_to(weights, labels.shape)
    totals = np.bincount(cells.ravel(), cast.ravel(), minlength=votes.n_classes * rows)
    return totals.reshape(votes.n_classes, rows).T


def weighted_sum(votes: Votes) -> Array:
    # One member at a time: numpy's own sums round differently for a single row.
    weights = _spread(votes)
    total: Array = votes.values[0] * weights[0]
    for values, weight in zip(votes.values[1:], weights[1:], strict=True):
        total += values if weight.size == 1 and weight.item() == 1 else values * weight
    return total


def weighted_log_sum(votes: Votes, floor: float = np.finfo(float).tiny) -> Array:
    logs = np.log(np.maximum(votes.values, floor))
    return weighted_sum(Votes(logs, votes.weights, votes.n_classes))


def weighted_median(votes: Votes) -> Array:
    """The middle by weight; halfway between two values when the weight splits evenly."""
    if votes.weights.min() == votes.weights.max():
        ordered = _sorted(votes.values)
        return np.asarray((ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2)
    values = np.moveaxis(votes.values, 0, -1)
    weights = np.moveaxis(np.broadcast_to(_spread(votes), votes.values.shape), 0, -1)
    order = np.argsort(values, axis=-1)
    reached = np.take_along_axis(weights, order, axis=-1).cumsum(axis=-1)
    half = reached[..., -1:] / 2

    def first(where: Array) -> Array:
        member = np.take_along_axis(order, where.argmax(axis=-1, keepdims=True), axis=-1)
        return np.take_along_axis(values, member, axis=-1)[..., 0]

    lower, upper = first(reached >= half * (1 - TOLERANCE)), first(reached > half * (1 + TOLERANCE))
    middle: Array = (lower + upper) / 2
    return middle


def _sorted(values: Array) -> Sequence[Array]:
    if len(values) > _FEW_MEMBERS:
        return list(np.sort(values, axis=0))
    # Swapping whole members beats a separate sort for each cell.
    ordered = list(values)
    for end in range(1, len(ordered)):
        for at in range(end, 0, -1):
            pair = ordered[at - 1 : at + 1]
            ordered[at - 1 : at + 1] = np.minimum(*pair), np.maximum(*pair)
    return ordered


def smallest(votes: Votes) -> Array:
    return _extreme(votes, np.minimum, np.inf)


def largest(votes: Votes) -> Array:
    return _extreme(votes, np.maximum, -np.inf)


def _extreme(votes: Votes, pick: np.ufunc, neutral: float) -> Array:
    cast = _spread(votes) > 0
    if cast.all():
        return np.asarray(pick.reduce(votes.values))
    return np.where(cast.any(axis=0), pick.reduce(votes.values, where=cast, initial=neutral), 0)


def across_classes(operation: np.ufunc, scores: Array) -> Array:
    """Reduce each row in one fixed order. numpy is slow along a short axis, so go by columns."""
    if scores.shape[1] > _FEW_COLUMNS:
        return np.asarray(operation.reduce(np.ascontiguousarray(scores), axis=1))
    return np.asarray(functools.reduce(operation, scores.T))


def softmax(scores: Array) -> Array:
    shares: Array = np.subtract(scores, across_classes(np.maximum, scores)[:, None], dtype=float)
    np.exp(shares, out=shares)
    shares /= across_classes(np.add, shares)[:, None]
    return shares


def normalised(scores: Array) -> Array:
    """Rows that sum to one; equal shares where a row is all zero."""
    totals = across_classes(np.add, scores.astype(float, copy=False))[:, None]
    if totals.all():
        shares: Array = scores / totals
        return shares
    return normalised(np.where(totals > 0, scores, 1.0))


def one_hot(labels: Array, n_classes: int) -> Array:
    return np.equal(labels[..., None], np.arange(n_classes)).astype(float)


def _spread(votes: Votes) -> Array:
    return votes.weights[..., None] if votes.values.ndim == 3 else votes.weights
