"""Forests on public tables: `python -m benchmarks.forests FOLDER [TABLE...]`."""

import argparse
import statistics
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import ensemble

from benchmarks.tables import public
from benchmarks.timing import THREADS, duration, geometric_mean, in_turn, row, table, times
from benchmarks.trees import BAG, FOREST, contenders, time_predictions

COLUMNS = "fit `rf`", "× intelex", "`bag` × intelex", "`et` × scikit-learn", "predict × the faster"


def main(folder, names):
    table("Forests on public tables", "table", *COLUMNS, "`rf` score of each")
    gains = []
    for name, X, y, X_test, y_test in public(folder):
        if names and name not in names:
            continue
        classifies = y.dtype.kind == "i"
        forests, bags = contenders(FOREST, classifies), contenders(BAG, classifies)
        ours, plain, intel = forests
        extra = ensemble.ExtraTreesClassifier if classifies else ensemble.ExtraTreesRegressor
        extras = type(ours)("et", n_jobs=THREADS), extra(n_jobs=THREADS)
        for model in ours, intel:
            model.fit(X, y)  # loads libraries and compiled code
        seconds = [
            in_turn(*(partial(model.fit, X, y) for model in pair), seconds=0.5)[0]
            for pair in (forests[::2], bags[::2], extras)
        ]
        plain.fit(X, y)
        own, *peers = time_predictions(forests, np.resize(X_test, (10_000, X.shape[1])))
        gains.append([*(theirs / mine for mine, theirs in seconds), min(peers) / own])
        scores = ", ".join(f"{model.score(X_test, y_test):.3f}" for model in (ours, intel))
        shape = f"{name}, {len(X):,} × {X.shape[1]}"
        row(shape, duration(seconds[0][0]), *map(times, gains[-1]), scores)
    for label, summary in ("geometric mean", geometric_mean), ("median", statistics.median):
        row(f"**{label}**", "", *(times(summary(each)) for each in zip(*gains, strict=True)), "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time forests on the CSV files of a folder.")
    parser.add_argument("folder", type=Path, help="holds the tables that benchmarks/auto.py names")
    parser.add_argument("names", nargs="*", metavar="TABLE", help="by default, all of them")
    warnings.simplefilter("ignore")
    main(**vars(parser.parse_args()))
