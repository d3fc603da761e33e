"""`weighted`, and so `weights learned`: the mean with the lowest loss out of fold."""

import numpy as np

from voteql.builtin.combiners.member_weights import Loss, combine, learn_weights
from voteql.plugin import Array, HeldOut, Learned, TrainedRule, check_cancelled, options

_SMALLEST_STEP = 2**-9
_MOST_MOVES = 1_000


def _coordinate_search(outputs: Array, loss: Loss) -> Array:
    """Move weight towards or away from one member at a time, in ever smaller steps.

    It needs no gradient, so it serves every metric, and it reaches weights of exactly zero.
    """
    weights = np.full(len(outputs), 1 / len(outputs))
    mix, step = outputs.mean(axis=0), 1.0
    lowest = loss(mix)
    for _ in range(_MOST_MOVES):
        check_cancelled()
        before = lowest
        for at, output in enumerate(outputs):
            all_of_it = weights[at] / (1 - weights[at]) if weights[at] < 1 - 1e-9 else 0.0
            moves = [step, -min(step, all_of_it)] if all_of_it else [step]
            for move in moves:
                trial = mix + move * (output - mix)
                if (value := loss(trial)) < lowest - 1e-12 * abs(value):
                    mix, lowest, weights = trial, value, weights * (1 - move)
                    weights[at] = 0 if move == -all_of_it else weights[at] + move
                    break
        if lowest == before:
            step /= 2
        if step < _SMALLEST_STEP:
            break
    return weights.clip(min=0)


def _fit(held: HeldOut) -> Learned:
    return Learned(weights=learn_weights(held, _coordinate_search))


WEIGHTED = TrainedRule(
    name="weighted",
    summary="the mean, with non-negative weights fitted out of fold as `weights learned` does",
    options=(options.LOSS,),
    reads="either",
    fit=_fit,
    combine=combine,
    chooses=True,
)
