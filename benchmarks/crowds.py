"""`consensus` and `dawid_skene` against crowd-kit, from a data frame to each item's label.

Set VOTEQL_CROWDS to a folder of CSV files with `item`, `worker`, `label` and `truth`, to add those.
"""

import os
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene

import voteql
from benchmarks.timing import duration, in_turn, row, table, times

RULES = ("hard", "consensus", "dawid_skene")


def simulated(votes, workers, classes=5, per_item=5):
    random = np.random.default_rng(0)
    truth = random.integers(classes, size=votes // per_item)
    item = np.repeat(np.arange(len(truth)), per_item)
    steps = random.integers(1, workers // per_item, size=(len(truth), per_item))
    worker = (
        random.integers(workers, size=(len(truth), 1)) + steps.cumsum(axis=1)
    ).ravel() % workers
    knows = random.random(votes) < random.beta(2, 2, workers)[worker]
    label = np.where(knows, truth[item], random.integers(classes, size=votes))
    columns = {"item": item, "worker": worker, "label": label, "truth": truth[item]}
    return pd.DataFrame(columns).sample(frac=1, random_state=0)


def _ours(rule, votes):
    found = voteql.run(f"votes item, worker, label\nit = {rule}(column[*])", votes).predictions()
    return pd.Series(found["it"].cast(int).to_numpy(), found["item"].cast(int).to_numpy())


def _theirs(votes):
    return DawidSkene().fit_predict(votes.rename(columns={"item": "task"}))


def compare(name, crowd):
    votes, truth = crowd.drop(columns="truth"), crowd.groupby("item")["truth"].first().dropna()
    contenders = [partial(_ours, rule, votes) for rule in RULES] + [partial(_theirs, votes)]
    (_, *ours, theirs), answers = in_turn(*contenders)
    accuracies = (f"{(each[truth.index] == truth).mean():.3f}" for each in answers)
    speeds = (f"{duration(each)}, {times(theirs / each)}" for each in ours)
    row(name, f"{len(votes):,}", *accuracies, *speeds)


def main():
    names = [f"`{rule}`" for rule in RULES]
    timed = (f"{name}: time, speed" for name in names[1:])
    table("Crowds", "crowd", "votes", *names, "crowd-kit", *timed)
    if folder := os.environ.get("VOTEQL_CROWDS"):
        for path in sorted(Path(folder).glob("*.csv")):
            compare(path.stem, pd.read_csv(path))
    for votes, workers in ((30_000, 150), (1_000_000, 5_000)):
        compare(f"{workers:,} simulated workers", simulated(votes, workers))
