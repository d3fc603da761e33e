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


def main():
    title = f"Five folds of `{SPEC}` on texts of {_WORDS} words"
    table(title, "rows", "VoteQL", "peak memory", "scikit-learn", "speed", "accuracy of each")
    with tempfile.TemporaryDirectory() as folder:
        for rows in (5_000, 50_000, 500_000):
            reviews(rows).write_csv(path := Path(folder) / f"{rows}.csv")
            command = VOTEQL, "run", "-e", SPEC, path, "--json", "--no-cache", "--jobs", THREADS
            (ours,), ((output, peak),) = in_turn(partial(process, *command))
            result = next(each for each in json.loads(output)["results"] if each["name"] == SPEC)
            accuracy, peer = f"{result['metrics']['accuracy']['mean']:.3f}", ("", "")
            if rows <= 50_000:
                script = partial(process, sys.executable, "-m", "benchmarks.text", path)
                (theirs,), ((mean, _),) = in_turn(script)
                peer = duration(theirs), times(theirs / ours)
                accuracy += f", {float(mean):.3f}"
            row(f"{rows:,}", duration(ours), f"{peak:,.0f} MB", *peer, accuracy)


if __name__ == "__main__":
    print(by_hand(sys.argv[1]))
