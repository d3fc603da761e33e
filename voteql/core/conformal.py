"""Conformal prediction: how large a held-out error a given share of rows stays within."""

from __future__ import annotations

import numpy as np

from voteql.core.votes import Array


def conformal_quantile(
    errors: Array, level: float, weights: Array | None = None, units: Array | None = None
) -> float:
    """The size that a new row's error stays within, with probability `level`.

    Rows with the same number in `units` may depend on each other.
    """
    weights = np.ones(len(errors)) if weights is None else weights
    order = np.argsort(errors)
    ordered, reached = errors[order], weights[order].cumsum() / weights.sum()
    within = errors <= np.interp(level, reached, ordered)
    rows = _independent_rows(within, weights / weights.sum(), units)
    # The new row is one more among them, so the sample's own quantile is too small.
    return float(np.interp(level * (rows + 1) / rows, reached, ordered))


def _independent_rows(within: Array, shares: Array, units: Array | None) -> float:
    """How many independent rows would tell the share `within` as well as these do."""
    rows = float(1 / np.square(shares).sum())
    share = float(shares @ within)
    if units is None:
        return rows
    variance = np.square(np.bincount(units, shares * (within - share))).sum()
    return min(rows, share * (1 - share) / variance) if variance > 1e-20 else rows
