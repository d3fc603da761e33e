"""`greedy`: Caruana's ensemble selection."""

from dataclasses import replace
from functools import partial

import numpy as np

from voteql.builtin.combiners.calibrate import fit_softmax, logits
from voteql.builtin.combiners.greedy_trials import trials_for
from voteql.builtin.combiners.member_weights import (
    Loss,
    Search,
    combine,
    learn_weights,
    weighted_mean,
)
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
)

_FEWEST_PERIOD_ROWS = 10


def _select_forwards(outputs: Array, loss: Loss, n: int) -> Array:
    """Add the member that helps most, `n` times, and count the picks up to the best stage."""
    total, trials = np.zeros(outputs.shape[1:]), trials_for(outputs, loss, n)
    picks: list[int] = []
    losses = []
    for size in range(1, n + 1):
        check_cancelled()
        picks.append(int(np.argmin(trials(total, picks))))
        total += outputs[picks[-1]]
        losses.append(loss(total / size))
    return np.bincount(picks[: np.argmin(losses) + 1], minlength=len(outputs)).astype(float)


def _by_period(held: HeldOut, search: Search, periods: int) -> Array:
    """Each period has its own search, so one odd stretch cannot decide; later ones count more."""
    if held.times is None or held.take is None:
        raise ValueError("`periods` needs the setting `time`")
    count = max(1, min(periods, len(held.y) // _FEWEST_PERIOD_ROWS))
    rows = np.array_split(np.argsort(held.times, kind="stable"), count)
    picks = np.array([learn_weights(held.take(each), search) for each in rows])
    weights: Array = np.arange(1, count + 1) @ (picks / picks.sum(axis=1, keepdims=True))
    return weights


def _fit(held: HeldOut, n: int, calibrate: bool, periods: int) -> Learned:
    search = partial(_select_forwards, n=n)
    weights = learn_weights(held, search) if periods == 1 else _by_period(held, search, periods)
    if not calibrate:
        return Learned(weights=weights)
    mix = weighted_mean(replace(held.votes, weights=weights[:, None] * held.votes.weights))
    slope = fit_softmax(logits(mix), held.y, held.weights, biased=False)[0]
    return Learned({"slope": slope}, weights)


def _combine(votes: Votes, learned: Learned, n: int, calibrate: bool, periods: int = 1) -> Array:
    if calibrate:
        return softmax(learned.arrays["slope"] * logits(weighted_mean(votes)))
    return combine(votes, learned)


def _check(task: Task, given: Options) -> None:
    if given["calibrate"] and task == "regression":
        raise OptionError("calibrate", "`calibrate` is for classification only", "leave it out")


GREEDY = TrainedRule(
    name="greedy",
    summary="forward selection with replacement, on out-of-fold outputs",
    options=(
        Option("n", options.whole(1, 10_000), 50, "the most picks"),
        Option("calibrate", options.FLAG, False, "also fit a temperature, in classification"),
        Option(
            "periods",
            options.whole(1, 100),
            1,
            "under `time`, select in each of so many periods",
            later=True,
        ),
        options.LOSS,
    ),
    fit=_fit,
    combine=_combine,
    check=_check,
    chooses=True,
)
