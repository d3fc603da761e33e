"""Steps on numeric columns. They honour sample weights, and a row's output ignores its batch."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from voteql.plugin import Array, FittedStep, Needs, Option, Step, Training, one_hot, options

_QUANTILES = 1_000


def _average(X: Array, weights: Array | None) -> Array:
    mean: Array = X.mean(axis=0) if weights is None else weights @ X / weights.sum()
    return mean


@dataclass(frozen=True)
class Filled:
    fills: Array

    def transform(self, X: Array) -> Array:
        blank = np.isnan(X)
        return np.where(blank, self.fills, X) if blank.any() else X


def _impute(training: Training) -> FittedStep:
    X, weights = training.X, training.weights
    fills = _average(X, weights)
    for column in np.flatnonzero(~np.isfinite(fills)):
        known = ~np.isnan(X[:, column])
        shares = np.ones(known.sum()) if weights is None else weights[known]
        fills[column] = X[known, column] @ (shares / shares.sum())
    return FittedStep(Filled(fills), training.features)


@dataclass(frozen=True)
class Rescaled:
    shift: Array
    scale: Array

    def transform(self, X: Array) -> Array:
        shifted: Array = X - self.shift
        shifted /= self.scale
        return shifted


def _rescaled(training: Training, shift: Array, scale: Array) -> FittedStep:
    indicator = np.array([feature.kind == "indicator" for feature in training.features])
    constant = scale <= 1e-14 * np.abs(shift)
    transformer = Rescaled(np.where(indicator, 0, shift), np.where(indicator | constant, 1, scale))
    return FittedStep(transformer, training.features)


def _scale(training: Training) -> FittedStep:
    X, weights = training.X, training.weights
    with np.errstate(over="ignore", invalid="ignore"):
        mean = _average(X, weights)
        squares = X - mean
        deviation = np.sqrt(_average(np.square(squares, out=squares), weights))
    for column in np.flatnonzero(~np.isfinite(deviation)):  # too large to square
        mean[column], deviation[column] = 0, np.abs(X[:, column]).max()
    return _rescaled(training, mean, deviation)


def _minmax(training: Training) -> FittedStep:
    return _rescaled(training, training.X.min(axis=0), np.ptp(training.X, axis=0))


@dataclass(frozen=True)
class Ranked:
    columns: Array
    quantiles: Array  # a row for each of `columns`

    def transform(self, X: Array) -> Array:
        ranked, levels = np.array(X, order="F"), np.linspace(0, 1, self.quantiles.shape[1])
        for column, edges in zip(self.columns, self.quantiles, strict=True):
            # From both ends, so that a run of equal values lands in the middle of its ranks.
            upward = np.interp(X[:, column], edges, levels)
            downward = np.interp(-X[:, column], -edges[::-1], levels[::-1])
            ranked[:, column] = (upward + downward) / 2
        return ranked


def _quantile(training: Training) -> FittedStep:
    columns = np.flatnonzero([feature.kind != "indicator" for feature in training.features])
    if not len(columns):
        return FittedStep(None)
    levels = np.linspace(0, 1, min(_QUANTILES, max(2, len(training.X))))
    X = training.X[:, columns]
    if training.weights is None:
        quantiles = np.quantile(np.sort(X, axis=0), levels, axis=0)
    else:
        quantiles = np.quantile(X, levels, axis=0, weights=training.weights, method="inverted_cdf")
    return FittedStep(Ranked(columns, np.ascontiguousarray(quantiles.T)), training.features)


@dataclass(frozen=True)
class Projected:
    centre: Array
    axes: Array

    def transform(self, X: Array) -> Array:
        # Not BLAS, whose rounding depends on the number of rows.
        return np.asarray(np.einsum("ij,kj->ik", np.ascontiguousarray(X - self.centre), self.axes))


def _pca(training: Training, n: int | float) -> FittedStep:
    centre = _average(training.X, training.weights)
    X = training.X - centre
    if training.weights is not None:
        X *= np.sqrt(training.weights)[:, None]
    if len(X) >= X.shape[1]:
        variances, vectors = np.linalg.eigh(X.T @ X)
        variances, axes = variances[::-1], vectors.T[::-1]
    else:
        _, lengths, axes = np.linalg.svd(X, full_matrices=False)
        variances = lengths**2
    if isinstance(n, float):
        n = int(np.searchsorted(variances.cumsum(), n * variances.sum(), side="right")) + 1
    axes = axes[:n]
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return FittedStep(Projected(centre, np.ascontiguousarray(axes * signs[:, None])))


@dataclass(frozen=True)
class Picked:
    columns: Array

    def transform(self, X: Array) -> Array:
        return X[:, self.columns]


def _picked(training: Training, columns: Array) -> FittedStep:
    return FittedStep(Picked(columns), tuple(training.features[at] for at in columns))


def _select(training: Training, k: int | float) -> FittedStep:
    """By the share of a column's variance that the target explains, which ranks as F does."""
    weights = np.ones(len(training.y)) if training.weights is None else training.weights
    X = training.X - _average(training.X, weights)
    y = training.y
    basis = (
        one_hot(y, len(training.labels)) if training.labels else (y - _average(y, weights))[:, None]
    )
    sizes = np.maximum(weights @ basis**2, 1e-300)
    explained = (((basis.T * weights) @ X) ** 2 / sizes[:, None]).sum(axis=0)
    shares = np.where(np.ptp(X, axis=0) > 0, explained / np.maximum(weights @ X**2, 1e-300), -1)
    best = np.argsort(-shares, kind="stable")[: options.share_of(k, X.shape[1])]
    return _picked(training, np.sort(best))


def _cols(training: Training, names: tuple[str, ...]) -> FittedStep:
    columns = np.flatnonzero([feature.name in names for feature in training.features])
    if not len(columns):
        raise ValueError("an earlier step or a sample of columns left none of those that it names")
    return _picked(training, columns)


_routine = partial(Step, keeps_names=True, fits_target=False)
_COUNT = options.whole() | options.PART
STEPS = (
    _routine(name="scale", summary="mean 0 and deviation 1", fit=_scale, provides=("scaled",)),
    _routine(name="minmax", summary="each column from 0 to 1", fit=_minmax, provides=("scaled",)),
    _routine(
        name="quantile", summary="each value's rank, 0 to 1", fit=_quantile, provides=("scaled",)
    ),
    Step(
        name="pca",
        summary="the principal components",
        options=(
            Option("n", _COUNT, 0.95, "how many, or the variance to keep", ("n_components",)),
        ),
        positional="n",
        fit=_pca,
        needs=Needs(scaled=True),
        provides=("scaled",),
        fits_target=False,
    ),
    Step(
        name="select",
        summary="the columns most related to the target, by an F-test",
        options=(Option("k", _COUNT, 10, "how many, or what share"),),
        positional="k",
        fit=_select,
        keeps_names=True,
    ),
    _routine(
        name="cols",
        summary="only the named columns",
        options=(Option("names", options.COLUMNS, options.REQUIRED, "the columns to keep"),),
        positional="names",
        fit=_cols,
        needs=Needs(numbers=False, no_gaps=False),
    ),
    _routine(
        name="impute",
        summary="blanks become the column's mean (added where needed)",
        fit=_impute,
        needs=Needs(no_gaps=False),
        provides=("no_gaps",),
    ),
)
