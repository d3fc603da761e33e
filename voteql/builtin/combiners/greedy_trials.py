"""How `greedy` tries every member as its next pick. Common losses need no loop over members."""

from collections.abc import Callable
from functools import partial

import numpy as np

from voteql.builtin.combiners.member_weights import SMALLEST_PROBABILITY, KnownLoss, Loss
from voteql.plugin import Array

# (the sum of the picks' outputs, the picks) -> for each member, a number that is lowest for the
# one whose addition gives the lowest loss
Trials = Callable[[Array, list[int]], Array]

_FEW_MEMBERS = 16
_WORTH_COMPILED = 2 * 10**8  # cells × picks; less takes numpy about as long as numba takes to load
_PRODUCTS_AT_ONCE = 64


def trials_for(outputs: Array, loss: Loss, n: int) -> Trials:
    if isinstance(loss, KnownLoss) and len(outputs) > _FEW_MEMBERS:
        if loss.kind == "squared":
            return _SquaredTrials(outputs.reshape(len(outputs), -1), loss)
        if outputs.size * n >= _WORTH_COMPILED:
            if loss.kind == "absolute":
                return _absolute_trials(outputs, loss)
            if loss.weights is None:
                return partial(_log_trials, outputs.astype(np.float32))
    return lambda total, picks: np.array([loss((total + it) / (len(picks) + 1)) for it in outputs])


class _SquaredTrials:
    """The squared error of a sum of residuals follows from their products, two at a time."""

    def __init__(self, outputs: Array, loss: KnownLoss) -> None:
        self._outputs, self._target = outputs, loss.target.ravel()
        per_row = outputs.shape[1] // len(loss.target)
        self._weights = None if loss.weights is None else np.repeat(loss.weights, per_row)
        residuals = (each - self._target for each in outputs)
        self._errors = np.array([self._weighed(each) @ each for each in residuals])
        self._products: dict[int, Array] = {}

    def __call__(self, total: Array, picks: list[int]) -> Array:
        if picks:
            if picks[-1] not in self._products:
                self._multiply(picks[-1])
            self._errors = self._errors + 2 * self._products[picks[-1]]
        return self._errors

    def _multiply(self, pick: int) -> None:
        """One pass over the outputs also serves the members that are likeliest to be next."""
        likely = [at for at in np.argsort(self._errors).tolist() if at not in self._products]
        members = list(dict.fromkeys([pick, *likely]))[:_PRODUCTS_AT_ONCE]
        residuals = self._outputs[members]
        residuals -= self._target
        residuals = self._weighed(residuals)
        products = residuals @ self._outputs.T - (residuals @ self._target)[:, None]
        self._products.update(zip(members, products, strict=True))

    def _weighed(self, residuals: Array) -> Array:
        return residuals if self._weights is None else residuals * self._weights


def _log_trials(of_truth: Array, total: Array, picks: list[int]) -> Array:
    from voteql.builtin.combiners.greedy_kernels import log_sums

    floor = np.float32(SMALLEST_PROBABILITY * (len(picks) + 1))
    return -log_sums(of_truth, total.astype(np.float32), floor)


def _absolute_trials(outputs: Array, loss: KnownLoss) -> Trials:
    from voteql.builtin.combiners.greedy_kernels import absolute_sums

    # Scaled, so that single precision holds residuals of any size.
    factor = 1 / (np.abs(outputs[0] - loss.target).max() or np.abs(loss.target).max() or 1)
    factors = factor if loss.weights is None else factor * loss.weights / loss.weights.max()
    residuals = np.empty(outputs.shape, dtype=np.float32)
    with np.errstate(over="ignore"):  # a member that is so much worse is never picked
        for output, residual in zip(outputs, residuals, strict=True):
            residual[:] = (output - loss.target) * factors

    def trials(total: Array, picks: list[int]) -> Array:
        so_far = (total - len(picks) * loss.target) * factors
        return absolute_sums(residuals, so_far.astype(np.float32))

    return trials
