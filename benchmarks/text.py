"""Whole processes on a table of text: `voteql run` against the same recipe in scikit-learn."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import THREADS, VOTEQL, duration, in_turn, process, row, table, times

SPEC = "soft(lr, rf, gbm)"
_VOCABULARY, _WORDS = 50_000, 60


def reviews(rows):
    """Words as frequent as Zipf's law has them, each of which moves the odds of the label."""
    random = np.random.default_rng(0)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    words = ["".join(random.choice(letters, random.integers(2, 9))) for _ in range(_VOCABULARY)]
    shares = 1 / np.arange(3, _VOCABULARY + 3)
    chosen = random.choice(_VOCABULARY, (rows, _WORDS), p=shares / shares.sum())
    effects = random.normal(size=_VOCABULARY) * (random.random(_VOCABULARY) < 0.2)
    odds = effects[chosen].sum(axis=1) + random.logistic(size=rows)
    texts = [" ".join(map(words.__getitem__, each.tolist())) for each in chosen]
    return pl.DataFrame({"review": texts, "y": (odds > np.median(odds)).astype(int)})


def by_hand(path):
    """The mean accuracy. The three members share one preparation, which favours this side."""
    from sklearn.decomposition import TruncatedSVD
    from sklearn.dummy import DummyClassifier
    from sklearn.ensemble import (
        HistGradientBoostingClassifier,
        RandomForestClassifier,
        StackingClassifier,
        VotingClassifier,
    )
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression, RidgeClassifier
    from sklearn.model_selection import StratifiedKFold, cross_val_score
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.preprocessing import StandardScaler

    ridge = StackingClassifier([("ridge", RidgeClassifier(2, tol=0.01))], DummyClassifier())
    members = [
        ("lr", make_pipeline(StandardScaler(), LogisticRegression())),
        ("rf", RandomForestClassifier()),
        ("gbm", HistGradientBoostingClassifier()),
    ]
    model = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, max_features=50_000, sublinear_tf=True),
        make_union(ridge, TruncatedSVD(24, n_iter=2)),
        VotingClassifier(members, voting="soft"),
    )
    data, folds = pl.read_csv(path), StratifiedKFold(shuffle=True, random_state=0)
    X, y = data["review"].to_list(), data["y"].to_numpy()
    return cross_val_score(model, X, y, cv=folds, n_jobs=THREADS).mean()


def _ours(spec, path):
    """The mean accuracy and the peak megabytes."""
    output, peak = process(
        VOTEQL, "run", "-e", spec, path, "--json", "--no-cache", "--jobs", THREADS
    )
    result = next(each for each in json.loads(output)["results"] if each["role"] == "ensemble")
    return result["metrics"]["accuracy"]["mean"], peak


def main(sizes=(5_000, 50_000, 500_000)):
    with tempfile.TemporaryDirectory() as folder:
        paths = {rows: Path(folder) / f"{rows}.csv" for rows in sizes}
        for rows, path in paths.items():
            reviews(rows).write_csv(path)

        title = f"Five folds of `{SPEC}` on texts of {_WORDS} words"
        table(title, "rows", "VoteQL", "scikit-learn", "speed", "accuracy of each")
        for rows in sizes[:-1]:
            script = partial(process, sys.executable, "-m", "benchmarks.text", paths[rows])
            (ours, theirs), results = in_turn(partial(_ours, SPEC, paths[rows]), script)
            accuracies = ", ".join(f"{float(accuracy):.3f}" for accuracy, _ in results)
            row(f"{rows:,}", duration(ours), duration(theirs), times(theirs / ours), accuracies)

        table("Growth of five folds of `lr`", "rows", "time", "peak memory")
        for rows in sizes[1:]:
            (seconds,), ((_, peak),) = in_turn(partial(_ours, "lr", paths[rows]))
            row(f"{rows:,}", duration(seconds), f"{peak:,.0f} MB")


if __name__ == "__main__":
    print(by_hand(sys.argv[1]))
