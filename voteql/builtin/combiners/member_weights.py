"""What `best`, `greedy` and `weighted` share: a search for the weights of a mean of members."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from voteql.plugin import Array, HeldOut, Learned, Votes, weighted_sum

Loss = Callable[[Array], float]
# (each member's outputs, the loss of a weighted mean of those) -> each member's weight
Search = Callable[[Array, Loss], Array]

# A search on these fits their noise: on new rows, one on the stand-in scores better by them.
_NOISY_METRICS = ("accuracy", "roc_auc")
_KINDS = {"rmse": "squared", "r2": "squared", "brier": "squared", "mae": "absolute"}
SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class KnownLoss:
    """A loss that rises with a weighted sum over the rows, of which a search may make use."""

    kind: str  # of each row's term: `squared` or `absolute` error, or `log`
    compute: Loss
    target: Array  # the outputs that would be perfect
    weights: Array | None

    def __call__(self, mix: Array) -> float:
        return self.compute(mix)


def learn_weights(held: HeldOut, search: Search) -> Array:
    """The weights that `search` finds for the metric, or for its smooth stand-in."""
    outputs, loss = _objective(held)
    if held.stand_in is None:
        return search(outputs, loss)

    def loss_under(weights: Array) -> float:
        return loss(np.tensordot(weights / weights.sum(), outputs, axes=1))

    smooth = search(*_objective(held.stand_in))
    if held.metric in _NOISY_METRICS:
        # The stand-in misleads where a member is right but badly calibrated.
        noise = 0.5 / math.sqrt(len(held.y))  # the largest standard error of an accuracy
        if loss_under(smooth) <= min(map(loss, outputs)) + noise:
            return smooth
    # The stand-in settles a tie, as when no member ever answers a rare class.
    return min(smooth, search(outputs, loss), key=loss_under)


def _objective(held: HeldOut) -> tuple[Array, Loss]:
    """Something for each member, and the loss of any weighted mean of those."""
    if not held.votes.weights.all():
        return _with_abstentions(held)
    outputs = held.votes.values
    if held.metric in _KINDS and not held.rescaled:
        classes = held.votes.n_classes
        target = np.eye(classes)[held.y] if classes else held.y
        return outputs, KnownLoss(_KINDS[held.metric], held.loss, target, held.weights)
    if held.metric != "log_loss":
        return outputs, held.loss
    # Log loss reads only the true class, so only that column has to be mixed.
    weights = np.ones(len(held.y)) if held.weights is None else held.weights
    truths = np.arange(len(held.y)) * held.votes.n_classes + held.y

    def loss(mix: Array) -> float:
        return -float(np.log(np.maximum(mix, SMALLEST_PROBABILITY)) @ weights)

    of_truth = outputs.reshape(len(outputs), -1).take(truths, axis=1)
    return of_truth, KnownLoss("log", loss, np.ones(len(held.y)), held.weights)


def _with_abstentions(held: HeldOut) -> tuple[Array, Loss]:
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


def weighted_mean(votes: Votes) -> Array:
    cast = votes.weights.sum(axis=0)
    mean: Array = (weighted_sum(votes).T / np.where(cast > 0, cast, 1)).T
    return mean


def combine(votes: Votes, learned: Learned) -> Array:
    """The votes already carry the learned weights."""
    return weighted_sum(votes) if votes.n_classes else weighted_mean(votes)
