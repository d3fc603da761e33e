"""`rank`: the mean of the members' quantiles, for members whose scales differ."""

from dataclasses import replace

import numpy as np

from voteql.builtin.combiners.member_weights import weighted_mean
from voteql.plugin import Array, Gives, HeldOut, Learned, TrainedRule, Votes

_KNOTS = 1_000


def _fit(held: HeldOut) -> Learned:
    """Evenly spaced order statistics of each member, so that no answer depends on its batch."""
    votes = held.votes
    count, knots = min(_KNOTS, votes.values.shape[1]), []
    shares = []
    for outputs, cast, gives in zip(votes.values, votes.weights, held.gives, strict=True):
        given = outputs[cast > 0] if cast.any() and not cast.all() else outputs
        places = np.linspace(0, len(given) - 1, count).round().astype(int)
        knots.append(np.sort(given, axis=0)[places])
        if votes.n_classes:
            shares.append(_class_shares(given, gives))
    arrays = {"knots": np.array(knots)}
    if shares:
        # A member on a squashed scale makes a class look rarer than it is, so the most even counts.
        arrays["shares"] = max(shares, key=lambda each: np.log(each).sum())
    return Learned(arrays)


def _class_shares(scores: Array, gives: Gives) -> Array:
    """How common each class is, to judge by one member. None is impossible."""
    n_classes = scores.shape[1]
    answers = np.bincount(scores.argmax(axis=1), minlength=n_classes)
    rows = answers if gives == "margins" else scores.sum(axis=0)
    shares: Array = (rows + 1) / (rows.sum() + n_classes)
    return shares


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


def _standing(quantiles: Array, learned: Learned) -> Array:
    """A class of one row in twenty wins where its quantile is in the top twentieth."""
    standing: Array = learned.arrays["shares"] / (1 - quantiles)
    return standing


RANK = TrainedRule(
    name="rank",
    summary="the mean of the members' out-of-fold quantiles",
    reads="scores",
    fit=_fit,
    combine=_combine,
    standing=_standing,
    supervised=False,
)
