"""`greedy` over many columns of out-of-fold predictions, against the usual hill climb in numpy."""

from time import perf_counter

import numpy as np
import polars as pl

import voteql
from benchmarks.timing import duration, row, table, times

PICKS = 50


def log_loss(y, p):
    p = np.clip(p, 1e-15, 1 - 1e-15)
    return -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))


LOSSES = {
    "log_loss": log_loss,
    "rmse": lambda y, values: np.sqrt(np.mean((y - values) ** 2)),
    "mae": lambda y, values: np.mean(np.abs(y - values)),
}


def make_predictions(metric, members, rows):
    """Ten families of models, whose members share a part of their errors."""
    random = np.random.default_rng(0)
    signal, families = random.normal(size=rows), random.normal(size=(10, rows))
    outputs = random.normal(size=(members, rows))
    for at, output in enumerate(outputs):
        output *= random.uniform(0.3, 0.9)
        output += signal + 0.4 * families[at % 10]
    if metric != "log_loss":
        return signal + random.normal(size=rows), outputs
    return (signal > random.logistic(size=rows)).astype(int), 1 / (1 + np.exp(-outputs))


def hill_climb(y, outputs, loss):
    total, losses = np.zeros(len(y)), []
    for size in range(1, PICKS + 1):
        trials = [loss(y, (total + each) / size) for each in outputs]
        total += outputs[np.argmin(trials)]
        losses.append(min(trials))
    return min(losses)


def fitted(metric, y, outputs):
    """The seconds that `voteql.fit` takes, typing included, and the loss that it reaches."""
    frame = pl.DataFrame({"y": y, **{f"oof_{at}": each for at, each in enumerate(outputs)}})
    start = perf_counter()
    model = voteql.fit(f"target y\ngreedy(column[oof_*], n={PICKS}, metric={metric})", frame)
    seconds = perf_counter() - start
    mix = model.predict_proba(frame)[:, 1] if metric == "log_loss" else model.predict(frame)
    return seconds, LOSSES[metric](y, mix)


def main():
    table("Selecting from columns", "metric", "columns × rows", "VoteQL", "numpy", "speed", "gap")
    for metric, loss in LOSSES.items():
        fitted(metric, *make_predictions(metric, 100, 20_000))
        for members, rows in ((50, 10_000), (500, 100_000)):
            y, outputs = make_predictions(metric, members, rows)
            ours, reached = np.median([fitted(metric, y, outputs) for _ in range(3)], axis=0)
            start = perf_counter()
            gap = reached - hill_climb(y, outputs, loss)
            theirs = perf_counter() - start
            cells = duration(ours), duration(theirs), times(theirs / ours), f"{gap:.0e}"
            row(metric, f"{members} × {rows:,}", *cells)
