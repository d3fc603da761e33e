"""`calibrate`: probabilities as softmax(slope × score + a bias for each class).

With two classes this is Platt scaling; without the biases it is temperature scaling.
"""

import numpy as np

from voteql.plugin import (
    CLASSIFICATION,
    Array,
    HeldOut,
    Learned,
    TrainedRule,
    Votes,
    one_hot,
    softmax,
)

_FLOOR = 1e-4  # so that a probability of zero is unlikely, not impossible
_STEPS = 50


def logits(probabilities: Array) -> Array:
    logs: Array = np.log(probabilities + _FLOOR)
    return logs


def fit_softmax(scores: Array, y: Array, weights: Array | None, biased: bool) -> Array:
    """The slope and then the biases, by Newton's method. The slope is never negative."""
    rows, classes = scores.shape
    shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    scores = scores - scores.mean(axis=1, keepdims=True)
    unit = float(np.abs(scores).mean()) or 1.0
    scores = scores / unit
    # Platt's targets: a little short of certainty, so that separable scores keep a finite slope.
    doubt = 1 / (np.bincount(y, minlength=classes)[y, None] + 2) if biased else 1 / (rows + 2)
    truth = one_hot(y, classes)
    targets = truth * (1 - doubt) + (1 - truth) * doubt / (classes - 1)
    free = np.array([True] + [biased] * classes)
    found = _newton(scores, targets, shares, free)
    if found[0] < 0:
        free[0] = False
        found = _newton(scores, targets, shares, free)
    found[0] /= unit
    return found


def _newton(scores: Array, targets: Array, shares: Array, free: Array) -> Array:
    def evaluate(point: Array) -> tuple[float, Array]:
        predicted = softmax(point[0] * scores + point[1:])
        return -float(shares @ (targets * np.log(predicted + 1e-300)).sum(axis=1)), predicted

    point = np.zeros(len(free))
    loss, predicted = evaluate(point)
    if not free.any():
        return point
    for _ in range(_STEPS):
        errors, weighted = shares[:, None] * (predicted - targets), shares[:, None] * predicted
        gradient = np.array([(errors * scores).sum(), *errors.sum(axis=0)])
        spread = scores - (predicted * scores).sum(axis=1, keepdims=True)
        curvature = np.diag([(weighted * spread**2).sum(), *weighted.sum(axis=0)])
        curvature += 1e-9 * np.eye(len(free))
        curvature[0, 1:] = curvature[1:, 0] = (weighted * spread).sum(axis=0)
        curvature[1:, 1:] -= weighted.T @ predicted
        step = np.zeros(len(free))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], -gradient[free])
        if -gradient @ step < 1e-10:
            break
        new_loss, predicted = evaluate(point + step)
        while new_loss > loss and np.abs(step).max() > 1e-9:
            step /= 2
            new_loss, predicted = evaluate(point + step)
        point, loss = point + step, new_loss
    return point


def _scores(votes: Votes, of_probabilities: bool) -> Array:
    return logits(votes.values[0]) if of_probabilities else np.asarray(votes.values[0])


def _fit(held: HeldOut) -> Learned:
    of_probabilities = held.gives[0] == "probabilities"
    voted = np.broadcast_to(held.votes.weights[0] > 0, held.y.shape)
    if not voted.any():
        voted = np.ones(len(held.y), bool)
    weights = None if held.weights is None else held.weights[voted]
    scores = _scores(held.votes, of_probabilities)[voted]
    line = fit_softmax(scores, held.y[voted], weights, biased=True)
    return Learned({"line": line, "of_probabilities": np.array(of_probabilities)})


def _combine(votes: Votes, learned: Learned) -> Array:
    line = learned.arrays["line"]
    return softmax(line[0] * _scores(votes, bool(learned.arrays["of_probabilities"])) + line[1:])


CALIBRATE = TrainedRule(
    name="calibrate",
    summary="one model's scores as probabilities, corrected out of fold",
    tasks=CLASSIFICATION,
    reads="scores",
    single=True,
    fit=_fit,
    combine=_combine,
)
