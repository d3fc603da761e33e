"""`dynamic`: for each row, trust the members that were right on its neighbours."""

from dataclasses import replace

import numpy as np

from voteql.plugin import (
    CLASSIFICATION,
    Array,
    HeldOut,
    Learned,
    Needs,
    Option,
    TrainedRule,
    Votes,
    count_votes,
    options,
)

_HELD_CELLS = 2**22


# Each method takes `right` (members, rows, neighbours from the nearest) and the neighbours'
# weights (rows, neighbours), and gives the trust in each member on each row.
def _knora_u(right: Array, weights: Array, n_classes: int) -> Array:
    """A vote for each neighbour that it got right."""
    votes: Array = (right * weights).sum(axis=2)
    return votes


def _knora_e(right: Array, weights: Array, n_classes: int) -> Array:
    """Those that got every neighbour right, dropping the farthest until somebody did."""
    streak = np.logical_and.accumulate(right, axis=2).sum(axis=2)
    return np.asarray(streak == streak.max(axis=0))


def _ola(right: Array, weights: Array, n_classes: int) -> Array:
    """The one most accurate on the neighbours; the first, of equals."""
    best = _knora_u(right, weights, n_classes).argmax(axis=0)
    return np.asarray(np.arange(len(right))[:, None] == best)


def _desp(right: Array, weights: Array, n_classes: int) -> Array:
    """Those that beat a random guess on the neighbours."""
    return np.asarray(_knora_u(right, weights, n_classes) * n_classes > weights.sum(axis=1))


_METHODS = {"knora_u": _knora_u, "knora_e": _knora_e, "ola": _ola, "desp": _desp}


def _fit(held: HeldOut, by: str, k: int) -> Learned:
    assert held.votes.features is not None
    right = (held.votes.values == held.y) & (held.votes.weights > 0)
    weights = np.ones(len(held.y)) if held.weights is None else held.weights
    return Learned({"X": held.votes.features, "right": right, "weights": weights})


def _combine(votes: Votes, learned: Learned, by: str, k: int) -> Array:
    from voteql.neighbours import NeighbourIndex

    assert votes.features is not None
    X, right, weights = (learned.arrays[name] for name in ("X", "right", "weights"))
    if "index" not in learned.derived:
        learned.derived["index"] = NeighbourIndex(X)
    index, k = learned.derived["index"], min(k, len(X))
    trust = np.ones(votes.values.shape)
    # Where the members agree, it does not matter which of them is trusted.
    disputed = np.flatnonzero((votes.values != votes.values[0]).any(axis=0))
    step = max(1, _HELD_CELLS // len(right) // k)
    for start in range(0, len(disputed), step):
        rows = disputed[start : start + step]
        near, _ = index.nearest(votes.features[rows], k)
        trust[:, rows] = _METHODS[by](right[:, near], weights[near], votes.n_classes)
    trust *= votes.weights
    trust = np.where(trust.any(axis=0), trust, votes.weights)  # where nobody is trusted, all vote
    total = trust.sum(axis=0)
    return count_votes(replace(votes, weights=trust * len(trust) / np.where(total > 0, total, 1)))


DYNAMIC = TrainedRule(
    name="dynamic",
    summary="for each row, a vote of the members that were right on its neighbours",
    tasks=CLASSIFICATION,
    options=(
        Option("by", options.one_of(*_METHODS), "knora_u", "how the members are chosen"),
        Option("k", options.whole(1, 1_000), 7, "how many neighbours"),
    ),
    reads="labels",
    gives="shares",
    features=Needs(scaled=True),
    fit=_fit,
    combine=_combine,
)
