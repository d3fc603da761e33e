"""`pca`: the principal components, under sample weights."""

from dataclasses import dataclass

import numpy as np

from voteql.plugin import (
    Array,
    FittedStep,
    Needs,
    Option,
    Step,
    Stored,
    Training,
    is_array,
    options,
    require,
    weighted_average,
)


@dataclass(frozen=True)
class Projected(Stored):
    centre: Array
    axes: Array

    def check(self) -> None:
        require(is_array(self.centre, None), "its centre is not numbers")
        matching = is_array(self.axes, None, len(self.centre)) and self.axes.size
        require(matching, "its axes do not match its centre")

    def transform(self, X: Array) -> Array:
        # Not BLAS, whose rounding depends on the number of rows.
        return np.asarray(np.einsum("ij,kj->ik", np.ascontiguousarray(X - self.centre), self.axes))


def _fit(training: Training, n: int | float) -> FittedStep:
    centre = weighted_average(training.X, training.weights)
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


_COUNT_OR_SHARE = options.whole() | options.PART
PCA = Step(
    name="pca",
    summary="the principal components",
    options=(
        Option("n", _COUNT_OR_SHARE, 0.95, "how many, or the variance to keep", ("n_components",)),
    ),
    positional="n",
    fit=_fit,
    needs=Needs(scaled=True),
    provides=("scaled",),
    fits_target=False,
)
