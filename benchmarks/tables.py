"""Seeded tables for the benchmarks, and public ones from a folder."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1

from benchmarks.auto import SETS


def numeric(rows, columns, classes, seed=0):
    """(X, y, test X, test y), all columns continuous. No classes means regression."""
    total = rows + 10_000
    if classes:
        X, y = make_classification(
            total,
            columns,
            n_informative=min(columns - 2, 12),
            n_classes=classes,
            n_clusters_per_class=2 if classes == 2 else 1,
            class_sep=1.0 if classes == 2 else 2.0,
            random_state=seed,
        )
    else:
        X, y = make_friedman1(total, columns, noise=1.0, random_state=seed)
    return X[:rows], y[:rows], X[rows:], y[rows:]


def public(folder, least_rows=500):
    """The name, and what `numeric` gives, for each of `auto`'s tables that is in the folder.

    Categories are one-hot and blanks are filled, so that every peer reads the same numbers.
    """
    for table in (each for tables in SETS.values() for each in tables):
        if not (path := folder / f"{table.name}.csv").exists():
            continue
        frame = pd.read_csv(path, sep=table.separator, na_values=["?", " "])
        if len(frame) < least_rows:
            continue
        frame = frame.sample(frac=1, random_state=0).drop(columns=list(table.drop))
        y = frame.pop(table.target)
        y = y.to_numpy(float) if table.task == "regression" else pd.factorize(y)[0]
        X = pd.get_dummies(frame).astype(float)
        X, rows = np.ascontiguousarray(X.fillna(X.median())), int(0.7 * len(y))
        yield table.name, X[:rows], y[:rows], X[rows:], y[rows:]


def mixed(rows, regression=False, seed=1):
    """Decimals, counts, text columns and blanks, and then the target `y`."""
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(rows, 8))
    counts = random.poisson([2, 5, 20], size=(rows, 3))
    levels = [random.integers(size, size=rows) for size in (2, 3, 5, 12)]
    effects = np.random.default_rng(0).normal(size=12)
    signal = (
        numbers[:, 0]
        + np.sin(2 * numbers[:, 1])
        + numbers[:, 2] * numbers[:, 3]
        + 0.3 * (counts[:, 1] - 5) * levels[0]
        + 0.6 * (effects[levels[2]] + effects[levels[3]])
        + 0.6 * random.normal(size=rows)
    )
    numbers[random.random(numbers.shape) < [0.05, 0, 0, 0, 0.2, 0, 0, 0]] = np.nan
    frame = pd.DataFrame(
        {f"x{at}": each.round(3) for at, each in enumerate(numbers.T)}
        | {f"n{at}": each for at, each in enumerate(counts.T)}
        | {f"c{at}": np.char.add("level", each.astype(str)) for at, each in enumerate(levels)}
    )
    frame.loc[random.random(rows) < 0.03, "c2"] = None
    frame["y"] = signal.round(3) if regression else np.where(signal > 0.3, "yes", "no")
    return frame
