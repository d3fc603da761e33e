"""How `greedy` tries every member as its next pick. Common losses need no loop over members."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from voteql.builtin.combiners.member_weights import SMALLEST_PROBABILITY, KnownLoss, Loss
from voteql.plugin import Array, parallel_map

# (the sum of the picks' outputs, the picks) -> for each member, a number that is lowest for the
# one whose addition gives the lowest loss
Trials = Callable[[Array, list[int]], Array]

_FEW_MEMBERS = 16
_WORTH_COMPILED = 2 * 10**8  # cells × picks; less takes numpy about as long as numba takes to load
_CELLS_AT_ONCE = 2**19
_SAMPLE_ROWS = 500
_PARTS = 8  # for idle threads to share; fixed, so that no sum depends on their number


def trials_for(outputs: Array, loss: Loss, n: int) -> Trials:
    if isinstance(loss, KnownLoss) and len(outputs) > _FEW_MEMBERS:
        if loss.kind == "squared":
            return _squared_trials(outputs.reshape(len(outputs), -1), loss)
        if outputs.size * n >= _WORTH_COMPILED:
            if loss.kind == "absolute":
                return _absolute_trials(outputs, loss)
            if loss.weights is None:
                return partial(_log_trials, outputs.astype(np.float32))
    return lambda total, picks: np.array([loss((total + it) / (len(picks) + 1)) for it in outputs])


def _squared_trials(outputs: Array, loss: KnownLoss) -> Trials:
    """The squared error of any mix follows from the members' products, two at a time.

    Those are of the gaps from the best member, which single precision holds well enough.
    """
    target, members = loss.target.ravel(), len(outputs)
    weights = np.ones(len(loss.target)) if loss.weights is None else loss.weights
    roots = np.repeat(np.sqrt(weights), len(target) // len(weights))
    errors = _in_parts(lambda some: [np.linalg.norm((it - target) * roots) for it in some], outputs)
    best, factors = outputs[errors.argmin()], roots / (errors.min() or 1)
    residual = (best - target) * factors
    step = max(1, _CELLS_AT_ONCE // members)

    @np.errstate(over="ignore", invalid="ignore")  # a member so far off is never picked
    def multiply(part: int) -> tuple[Array, Array]:
        products, with_residual = np.zeros((members, members)), np.zeros(members)
        for start in range(part * step, len(target), _PARTS * step):
            cells = slice(start, start + step)
            gaps = outputs[:, cells] - best[cells]
            gaps *= factors[cells]
            with_residual += gaps @ residual[cells]
            single = gaps.astype(np.float32)
            products += single @ single.T
        return products, with_residual

    with np.errstate(invalid="ignore"):
        parts = zip(*parallel_map(multiply, range(_PARTS)), strict=True)
        products, with_residual = (np.sum(each, axis=0) for each in parts)
    products[~np.isfinite(products)] = np.inf

    def trials(total: Array, picks: list[int]) -> Array:
        cross = (len(picks) + 1) * with_residual + products[picks].sum(axis=0)
        return products.diagonal() + 2 * cross if picks else errors

    return trials


def _log_trials(of_truth: Array, total: Array, picks: list[int]) -> Array:
    from voteql.builtin.combiners.greedy_kernels import log_sums

    floor = np.float32(SMALLEST_PROBABILITY * (len(picks) + 1))
    so_far = total.astype(np.float32)
    return -_in_parts(lambda some: log_sums(some, so_far, floor), of_truth)


def _absolute_trials(outputs: Array, loss: KnownLoss) -> Trials:
    from voteql.builtin.combiners.greedy_kernels import absolute_sums

    # Scaled, so that single precision holds residuals of any size.
    sample = slice(None, None, 1 + len(loss.target) // _SAMPLE_ROWS)
    usual = np.median(np.abs(outputs[:, sample] - loss.target[sample]).mean(axis=1))
    factor = 1 / (usual or np.abs(loss.target).max() or 1)
    factors = factor if loss.weights is None else factor * loss.weights / loss.weights.max()
    residuals = np.empty(outputs.shape, dtype=np.float32)
    with np.errstate(over="ignore"):  # a member that is so much worse is never picked
        for output, residual in zip(outputs, residuals, strict=True):
            residual[:] = (output - loss.target) * factors

    def trials(total: Array, picks: list[int]) -> Array:
        so_far = ((total - len(picks) * loss.target) * factors).astype(np.float32)
        return _in_parts(lambda some: absolute_sums(some, so_far), residuals)

    return trials


def _in_parts(per_member: Callable[[Array], ArrayLike], outputs: Array) -> Array:
    return np.concatenate(parallel_map(per_member, np.array_split(outputs, _PARTS)))
