"""Fit the tree learners through their plugin definitions, as the engine does."""

import numpy as np

from voteql.builtin.learners.trees import CART
from voteql.plugin import Training


def defaults(definition):
    return {option.name: option.default for option in definition.options if option.name != "seed"}


def training(X, y, weights=None, seed=0):
    """Whole numbers are classes, labelled by their digits; floats are values."""
    y = np.asarray(y)
    labels = tuple(map(str, range(y.max() + 1))) if y.dtype.kind == "i" else ()
    return Training(np.asarray(X, float), y, weights, labels, (), seed, None)


def tree(X, y, weights=None, seed=0, **options):
    return CART.fit(training(X, y, weights, seed), **defaults(CART) | options)


def forest(X, y, n, bootstrap=True, spread=map, **options):
    refit = CART.prepare(training(X, y), **defaults(CART) | options)

    def member(seed):
        rows = np.random.default_rng(seed).integers(len(y), size=len(y))
        counts = np.bincount(rows, minlength=len(y)) if bootstrap else np.ones(len(y))
        return refit(counts, seed, None)

    return CART.join(list(spread(member, range(n))))


def table(n_classes, rows=300, columns=5, gaps=0.0, seed=0):
    """X, y and weights. X is exact in float32, which scikit-learn's trees work in."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)).astype(np.float32).astype(float)
    y = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=rows)
    if n_classes:
        y = np.argsort(np.argsort(y)) * n_classes // rows
    X[random.random(X.shape) < gaps] = np.nan
    return X, y, random.uniform(0.5, 2, rows)
