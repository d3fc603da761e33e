"""Rules that learn a weight for each member: `greedy`, `best` and `weighted`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from voteql.builtin.combiners.calibrate import fit_softmax, logits
from voteql.plugin import (
    Array,
    HeldOut,
    Learned,
    Option,
    OptionError,
    Options,
    Task,
    TrainedRule,
    Votes,
    check_cancelled,
    options,
    softmax,
    weighted_sum,
)

_SMALLEST_STEP = 2**-9
_MOST_MOVES = 1_000


def _with_abstentions(held: HeldOut) -> tuple[Array, Callable[[Array], float]]:
    """Each member's outputs beside the weight it cast, so that a mix counts only who answered.

    A row that nobody in the mix answered costs as much as a blind guess.
    """
    votes = held.votes
    cast = votes.weights[..., None]
    outputs = votes.values.reshape(*votes.weights.shape, -1)
    guess = 1 / votes.n_classes if votes.n_classes else np.average(held.y, weights=held.weights)

    def loss(mix: Array) -> float:
        total, weight = mix[:, :-1], mix[:, -1:]
        mean = np.divide(total, weight, out=np.full_like(total, guess), where=weight > 1e-9)
        return held.loss(mean.reshape(votes.values.shape[1:]))

    return np.concatenate([outputs * cast, cast], axis=2), loss


def _objective(held: HeldOut) -> tuple[Array, Callable[[Array], float]]:
    """Something for each member, and the loss of any weighted mean of those."""
    if not held.votes.weights.all():
        return _with_abstentions(held)
    outputs = held.votes.values
    if held.metric != "log_loss":
        return outputs, held.loss
    # Log loss reads only the true class, so only that column has to be mixed.
    weights = np.ones(len(held.y)) if held.weights is None else held.weights
    of_truth = np.ascontiguousarray(outputs[:, np.arange(len(held.y)), held.y])
    return of_truth, lambda mix: -float(np.log(np.maximum(mix, 1e-15)) @ weights)


def _best(held: HeldOut) -> Learned:
    outputs, loss = _objective(held)
    return Learned(weights=np.arange(len(outputs)) == np.argmin([loss(each) for each in outputs]))


def _greedy(held: HeldOut, n: int, calibrate: bool) -> Learned:
    """Caruana's ensemble selection: add the member that helps most, and keep the best stage."""
    outputs, loss = _objective(held)
    total, picks, losses = np.zeros(outputs.shape[1:]), [], []
    for size in range(1, n + 1):
        check_cancelled()
        trials = [loss((total + each) / size) for each in outputs]
        picks.append(int(np.argmin(trials)))
        losses.append(trials[picks[-1]])
        total += outputs[picks[-1]]
    weights = np.bincount(picks[: np.argmin(losses) + 1], minlength=len(outputs)).astype(float)
    if not calibrate:
        return Learned(weights=weights)
    mix = _mean(replace(held.votes, weights=weights[:, None] * held.votes.weights))
    return Learned({"slope": fit_softmax(logits(mix), held.y, held.weights, False)[0]}, weights)


def _check_greedy(task: Task, given: Options) -> None:
    if given["calibrate"] and task == "regression":
        raise OptionError("calibrate", "`calibrate` is for classification only", "leave it out")


def _weighted(held: HeldOut) -> Learned:
    """Move weight towards or away from one member at a time, in ever smaller steps.

    It needs no gradient, so it serves every metric, and it reaches weights of exactly zero.
    """
    outputs, loss = _objective(held)
    weights = np.full(len(outputs), 1 / len(outputs))
    mix, step = outputs.mean(axis=0), 1.0
    lowest = loss(mix)
    for _ in range(_MOST_MOVES):
        check_cancelled()
        before = lowest
        for at, output in enumerate(outputs):
            all_of_it = weights[at] / (1 - weights[at]) if weights[at] < 1 - 1e-9 else 0.0
            for move in filter(None, (step, -min(step, all_of_it))):
                trial = mix + move * (output - mix)
                if (value := loss(trial)) < lowest - 1e-12 * abs(value):
                    mix, lowest, weights = trial, value, weights * (1 - move)
                    weights[at] = 0 if move == -all_of_it else weights[at] + move
                    break
        if lowest == before and (step := step / 2) < _SMALLEST_STEP:
            break
    return Learned(weights=np.maximum(weights, 0))


def _mean(votes: Votes) -> Array:
    cast = votes.weights.sum(axis=0)
    mean: Array = (weighted_sum(votes).T / np.where(cast > 0, cast, 1)).T
    return mean


def _combine(votes: Votes, learned: Learned, **given: object) -> Array:
    if "slope" in learned.arrays:
        return softmax(learned.arrays["slope"] * logits(_mean(votes)))
    return weighted_sum(votes) if votes.n_classes else _mean(votes)


_chooser = partial(TrainedRule, combine=_combine, chooses=True)
RULES = (
    _chooser(
        name="greedy",
        summary="forward selection with replacement, on out-of-fold outputs",
        options=(
            Option("n", options.whole(1, 10_000), 50, "the most picks"),
            Option("calibrate", options.FLAG, False, "also fit a temperature, in classification"),
            options.LOSS,
        ),
        fit=_greedy,
        check=_check_greedy,
    ),
    _chooser(
        name="best",
        summary="the one member that does best out of fold",
        options=(options.LOSS,),
        reads="either",
        fit=_best,
    ),
    _chooser(
        name="weighted",
        summary="the mean, with non-negative weights fitted out of fold as `weights learned` does",
        options=(options.LOSS,),
        reads="either",
        fit=_weighted,
    ),
)
