"""`reasons` beside shap's permutation explainer, each against exact values for its own model."""

import itertools
import math
from functools import partial

import numpy as np
import shap
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression

import voteql
from benchmarks.tables import numeric
from benchmarks.timing import THREADS, duration, in_turn, row, table, times
from voteql.engine.scheduler import engine_for
from voteql.reasons import Explainer

COLUMNS, ROWS = 8, 10
SUBSETS = np.array(list(itertools.product([0, 1], repeat=COLUMNS)))


def exact(chance, rows, background):
    effects = np.zeros(rows.shape)
    for at, cells in enumerate(rows):
        mixed = np.where(SUBSETS[:, None], cells, background).reshape(-1, COLUMNS)
        worth = chance(mixed).reshape(len(SUBSETS), -1).mean(axis=1)
        for subset, column in zip(*np.nonzero(SUBSETS == 0), strict=True):
            gain = worth[subset + 2 ** (COLUMNS - 1 - column)] - worth[subset]
            effects[at, column] += gain / COLUMNS / math.comb(COLUMNS - 1, SUBSETS[subset].sum())
    return effects


def main():
    X, y = numeric(5_000, COLUMNS, 2)[:2]
    ours = voteql.VoteQLClassifier("positive 1; soft(lr, rf, gbm)", n_jobs=THREADS).fit(X, y)
    members = (
        LogisticRegression(),
        RandomForestClassifier(n_jobs=THREADS),
        HistGradientBoostingClassifier(),
    )
    theirs = VotingClassifier(list(zip("abc", members, strict=True)), voting="soft").fit(X, y)
    rows, background = X[:ROWS], Explainer(ours.model_.trained, engine_for()).typical.X
    chances = [
        lambda rows, model=model: model.predict_proba(rows)[:, 1] for model in (ours, theirs)
    ]
    truths = [exact(chance, rows, background) for chance in chances]
    peer = shap.PermutationExplainer(chances[1], background, seed=0)
    table("Reasons, for a row", "shap's orders", "error", "shap's", "time", "shap's", "ratio")
    for orders in (1, 2, 4, 8, 16, 32):
        explain = partial(peer, rows, max_evals=orders * (2 * COLUMNS + 1), silent=True)
        seconds, found = in_turn(lambda: ours.reasons(rows).effects, lambda: explain().values)  # noqa: B023
        errors = [np.sqrt(np.mean((a - b) ** 2)) for a, b in zip(found, truths, strict=True)]
        each = (duration(it / ROWS) for it in seconds)
        row(orders, *(f"{it:.5f}" for it in errors), *each, times(seconds[1] / seconds[0]))
        if errors[1] <= errors[0]:
            break
