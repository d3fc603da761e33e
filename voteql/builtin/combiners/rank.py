"""`rank`: the mean of the members' quantiles, for members whose scales differ."""

from dataclasses import replace

import numpy as np

from voteql.builtin.combiners.member_weights import weighted_mean
from voteql.plugin import Array, HeldOut, Learned, TrainedRule, Votes

_KNOTS = 1_000


def _fit(held: HeldOut) -> Learned:
    """Evenly spaced order statistics of each member, so that no answer depends on its batch."""
    votes = held.votes
    count, knots = min(_KNOTS, votes.values.shape[1]), []
    for outputs, cast in zip(votes.values, votes.weights, strict=True):
        given = outputs[cast > 0] if cast.any() and not cast.all() else outputs
        places = np.linspace(0, len(given) - 1, count).round().astype(int)
        knots.append(np.sort(given, axis=0)[places])
    return Learned({"knots": np.array(knots)})


def _quantiles(outputs: Array, knots: Array) -> Array:
    """Equal outputs share the middle of their ranks."""
    if outputs.ndim > 1:
        return np.column_stack([*map(_quantiles, outputs.T, knots.T)])
    distinct, first, counts = np.unique(knots, return_index=True, return_counts=True)
    quantiles: Array = np.interp(outputs, distinct, (first + counts / 2) / len(knots))
    return quantiles


def _combine(votes: Votes, learned: Learned) -> Array:
    knots = learned.arrays["knots"]
    quantiles = [_quantiles(*pair) for pair in zip(votes.values, knots, strict=True)]
    mean = weighted_mean(replace(votes, values=np.array(quantiles)))
    if votes.n_classes:
        return mean
    levels = (np.arange(knots.shape[1]) + 0.5) / knots.shape[1]
    values: Array = np.interp(mean, levels, knots.mean(axis=0))
    return values


RANK = TrainedRule(
    name="rank",
    summary="the mean of the members' out-of-fold quantiles",
    reads="scores",
    fit=_fit,
    combine=_combine,
    supervised=False,
)
