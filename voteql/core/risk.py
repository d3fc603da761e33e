"""The confidence threshold that keeps the error among answered rows under a limit."""

import numpy as np

from voteql.core.votes import Array
from voteql.core.winners import confident

DOUBT = 0.1  # the promise holds with 90% confidence
# Fixed before any data is seen, from the strictest down.
GRID = (1.0, 0.9999, 0.9995, 0.999, 0.998, 0.995, *np.arange(99, -1, -1) / 100)


def safe_threshold(
    confidence: Array, wrong: Array, risk: float, weights: Array | None, units: Array | None
) -> float | None:
    """The lowest threshold whose exact binomial test passes; None if none does.

    The doubt is shared among the tests, and one that passes hands its share on to the next
    (Wiens's fallback procedure). The shares depend only on how many rows each threshold answers.
    """
    worth = _worth_of_a_row(wrong, weights, units)
    fewest = np.log(DOUBT) / np.log1p(-risk)  # fewer rows cannot pass, even with no error
    by_size: dict[int, float] = {}
    for threshold in GRID:
        if (size := int(confident(confidence, threshold).sum())) * worth >= fewest:
            by_size.setdefault(size, float(threshold))
    if not by_size:
        return None
    best, allowed = None, 0.0
    shares = _shares_of_doubt(np.array(list(by_size)) * worth / fewest)
    for (size, threshold), share in zip(by_size.items(), shares, strict=True):
        answered = confident(confidence, threshold)
        rate = np.average(wrong[answered], weights=None if weights is None else weights[answered])
        trials = int(size * worth)
        errors = int(np.ceil(rate * trials - 1e-9))
        allowed += share
        if allowed and binomial_cdf(errors, trials, risk) <= allowed:
            best = threshold
        else:
            allowed = 0.0
    return best


def _shares_of_doubt(multiples: Array) -> Array:
    """An equal share each time the answered rows double, from the fewest that could pass.

    The tests between live on what is handed on, so a fine grid costs nothing, and little is
    spent on the lax thresholds that mostly fail.
    """
    doublings = np.floor(np.log2(multiples))
    doublings[-1] = max(doublings[-1], 1)
    shares: Array = DOUBT * np.diff(doublings, prepend=0) / doublings[-1]
    return shares


def binomial_cdf(successes: int, trials: int, chance: float) -> float:
    counts = np.arange(1, successes + 1)
    steps = np.log((trials - counts + 1) / counts * chance / (1 - chance))
    logs = trials * np.log1p(-chance) + np.concatenate([[0], steps.cumsum()])
    return float(np.exp(logs).sum())


def _worth_of_a_row(wrong: Array, weights: Array | None, units: Array | None) -> float:
    """Rows that err together, or weigh unequally, tell less than independent ones."""
    rows = len(wrong)
    if not rows or (weights is None and units is None):
        return 1.0
    shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    units = np.arange(rows) if units is None else units
    if not wrong.any() or wrong.all():
        return float(1 / rows / (np.bincount(units, shares) ** 2).sum())
    rate = shares @ wrong
    variance = (np.bincount(units, shares * (wrong - rate)) ** 2).sum()
    return float(1 / max(1, rows * (shares @ shares), variance * rows / (rate * (1 - rate))))
