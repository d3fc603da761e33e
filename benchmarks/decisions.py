"""`threshold learned` beside scikit-learn's tuner, and `interval` beside MAPIE's bounds.

    python -m benchmarks.decisions FOLDER [thresholds] [intervals] [coverage]

FOLDER holds the public tables. Both sides get the same numbers, the same splits and one thread.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from mapie.regression import CrossConformalRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import (
    KFold,
    RepeatedStratifiedKFold,
    TunedThresholdClassifierCV,
    train_test_split,
)
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import voteql
from benchmarks.timing import geometric_mean, in_turn, row, table, times

LEVEL, MOST_ROWS = 0.9, 10_000
IMBALANCED = {
    "lending_club": "Class",
    "bank_marketing": "y",
    "telco_churn": "Churn",
    "adult": "class",
}
REGRESSIONS = {
    "california_housing": "median_house_value",
    "concrete": "strength",
    "melbourne_housing": "Price",
    "used_cars": "selling_price",
    "airbnb_nyc": "price",
    "winequality_white": "quality",
}
REGRESSORS = {"lr": LinearRegression(), "gbm": HistGradientBoostingRegressor(early_stopping=False)}


def numbers(folder, name, target):
    frame = pd.read_csv(folder / f"{name}.csv", sep=None, engine="python")
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0)
    y = frame.pop(target).to_numpy()
    usable = [it for it in frame if frame[it].dtype.kind in "if" or frame[it].nunique() <= 20]
    X = pd.get_dummies(frame[usable], drop_first=True).astype(float)
    return scale(X.fillna(X.mean())), y


def thresholds(folder):
    table("F1 of `lr`, mean of 15 splits", "table", "VoteQL", "scikit-learn", "speed")
    for name, target in IMBALANCED.items():
        X, y = numbers(folder, name, target)
        y = (y == pd.Series(y).value_counts().idxmin()).astype(int)
        models = (
            voteql.VoteQLClassifier("metrics f1; lr threshold learned", n_jobs=1),
            TunedThresholdClassifierCV(LogisticRegression(max_iter=1000), scoring="f1"),
        )
        scores, seconds = [], []
        for train, test in RepeatedStratifiedKFold(n_repeats=3, random_state=0).split(X, y):
            seconds.append(
                in_turn(*(partial(it.fit, X[train], y[train]) for it in models), rounds=1)[0]
            )
            scores.append([f1_score(y[test], it.predict(X[test])) for it in models])
        ours, theirs = np.median(seconds, axis=0)
        row(name, *(f"{it:.3f}" for it in np.mean(scores, axis=0)), times(theirs / ours))


def our_bounds(spec, X, y, new):
    decision = voteql.VoteQLRegressor(spec, n_jobs=1).fit(X, y).decide(new)
    return decision.prediction, decision.lower, decision.upper


def their_bounds(estimator, X, y, new):
    folds = KFold(5, shuffle=True, random_state=0)
    conformal = CrossConformalRegressor(estimator, LEVEL, cv=folds).fit_conformalize(X, y)
    values, bounds = conformal.predict_interval(new)
    return values, bounds[:, 0, 0], bounds[:, 1, 0]


def width_at_level(y, values, lower, upper):
    """The mean width once every bound is stretched alike, to hold just LEVEL of these rows."""
    reach = np.where(y > values, upper - values, values - lower)
    stretch = np.quantile(np.abs(y - values) / np.maximum(reach, 1e-12), LEVEL)
    return stretch * np.mean(upper - lower)


def intervals(folder):
    columns = "coverage", "bottom fifth", "top fifth"
    table("`interval 0.9` (MAPIE's in brackets)", "table", "model", *columns, "width", "speed")
    widths, speeds = [], []
    for name, target in REGRESSIONS.items():
        X, new, y, actual = train_test_split(*numbers(folder, name, target), random_state=0)
        for model, estimator in REGRESSORS.items():
            ours = partial(our_bounds, f"{model} interval {LEVEL}", X, y.astype(float), new)
            seconds, both = in_turn(ours, partial(their_bounds, estimator, X, y, new), seconds=1)
            shares = []
            for values, lower, upper in both:
                held = ((lower <= actual) & (actual <= upper))[np.argsort(values)]
                fifths = np.array_split(held, 5)
                shares.append((held.mean(), fifths[0].mean(), fifths[-1].mean()))
            widths.append(width_at_level(actual, *both[0]) / width_at_level(actual, *both[1]))
            speeds.append(seconds[1] / seconds[0])
            cells = (f"{mine:.0%} ({theirs:.0%})" for mine, theirs in zip(*shares, strict=True))
            row(name, model, *cells, f"{widths[-1]:.2f}", times(speeds[-1]))
    for name, summary in (("geometric mean", geometric_mean), ("median", np.median)):
        row(name, *[""] * 4, f"{summary(widths):.2f}", times(summary(speeds)))


def simulated(random, scheme, rows, start=0):
    X, person = random.normal(size=(rows, 3)), np.arange(rows) // 10
    noise = np.exp(X[:, 1] / 2) * random.standard_t(5, rows)
    if scheme == "group":
        X[:, 2], noise = X[person, 2], noise + 1.5 * random.normal(size=rows)[person]
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=2 * X[:, 0] + np.sin(2 * X[:, 2]) + noise)
    return frame.assign(key=start + person)


def coverage(folder):
    table("Mean coverage of `interval 0.9`, 200 tables of 400 rows", "split", "lr", "knn", "gbm")
    for scheme in ("drop", "group", "time"):
        held = []
        for seed in range(200):
            random = np.random.default_rng(seed)
            known, new = simulated(random, scheme, 400), simulated(random, scheme, 1000, 40)
            specs = (
                f"target y; {scheme} key; {it} interval {LEVEL}" for it in ("lr", "knn", "gbm")
            )
            decisions = (voteql.fit(spec, known, jobs=1).decide(new) for spec in specs)
            held.append([new["y"].between(it.lower, it.upper).mean() for it in decisions])
        row("shuffled" if scheme == "drop" else scheme, *(f"{it:.1%}" for it in np.mean(held, 0)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (thresholds, intervals, coverage)}
    with threadpool_limits(1):
        for name in sys.argv[2:] or parts:
            parts[name](Path(sys.argv[1]))
