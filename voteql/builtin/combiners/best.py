"""`best`: the one member with the lowest loss out of fold."""

import numpy as np

from voteql.builtin.combiners.member_weights import Loss, combine, learn_weights
from voteql.plugin import Array, HeldOut, Learned, TrainedRule, options


def _pick_one(outputs: Array, loss: Loss) -> Array:
    weights = np.zeros(len(outputs))
    weights[np.argmin([loss(each) for each in outputs])] = 1
    return weights


def _fit(held: HeldOut) -> Learned:
    return Learned(weights=learn_weights(held, _pick_one))


BEST = TrainedRule(
    name="best",
    summary="the one member that does best out of fold",
    options=(options.LOSS,),
    reads="either",
    fit=_fit,
    combine=combine,
    chooses=True,
)
