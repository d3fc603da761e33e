"""How often verdicts claim a difference: small numpy learners, on VoteQL's own splits.

The models of a run are one learner on different columns. Where those columns are equally telling,
no model is better than another on new units, though each fit has its own luck.
`python -m tests.evaluation.simulation RUNS` prints the rates.
"""

import sys
from dataclasses import dataclass, replace

import numpy as np

from tests.evaluation.made_up import Run
from voteql.data.splits import Scheme, outer_splits
from voteql.evaluation.findings import Findings
from voteql.evaluation.record import Fold


@dataclass(frozen=True)
class Design:
    """`units` is how many sets of alike rows there are, and `declared` how the spec names them."""

    scheme: str
    rows: int = 600
    folds: int = 5
    repeats: int = 1
    units: int | None = None
    declared: tuple[str, ...] = ()


DESIGNS = {
    "kfold": Design("kfold"),
    "kfold, 5 repeats": Design("kfold", repeats=5),
    "kfold(2)": Design("kfold", folds=2),
    "kfold(10)": Design("kfold", folds=10),
    "leave-one-out, 40 rows": Design("kfold", rows=40, folds=40),
    "holdout": Design("holdout"),
    "test": Design("test"),
    "folds(site), 6 sites": Design("given", units=6, declared=("folds",)),
    "folds(site), 3 sites": Design("given", units=3, declared=("folds",)),
    "group, kfold": Design("kfold", units=30, declared=("groups",)),
    "group, holdout": Design("holdout", units=30, declared=("groups",)),
    "group, test": Design("test", units=30, declared=("groups",)),
    "time, periods": Design("time", declared=("times",)),
    "time, holdout": Design("holdout", declared=("times",)),
    "time, test": Design("test", declared=("times",)),
    "group and time": Design("time", units=30, declared=("groups", "times")),
}


def drifting(random, shape, memory=0.95):
    series = random.normal(size=shape)
    for now in range(1, len(series)):
        series[now] = memory * series[now - 1] + np.sqrt(1 - memory**2) * series[now]
    return series


def table(random, design, skills):
    """The target, two columns for each model, and the declared roles."""
    shape = design.rows, 1 + 2 * len(skills)
    roles, parts = {}, [0.5 * random.normal(size=shape)]
    if design.units:
        unit = np.arange(design.rows) * design.units // design.rows
        if "times" in design.declared:
            unit = random.permutation(unit)
        parts.append(random.normal(size=(design.units, shape[1]))[unit])
        roles[design.declared[0]] = unit
    if "times" in design.declared:
        parts.append(drifting(random, shape))
        roles["times"] = np.arange(design.rows, dtype=float)
    noise = sum(parts) / np.sqrt(len(parts) - 0.75)
    # Exactly equal classes are the worst case for leaving rows out.
    y = (noise[:, 0] > np.quantile(noise[:, 0], random.choice([0.5, 0.47, 0.4]))).astype(int)
    columns = noise[:, 1:].reshape(design.rows, len(skills), 2)
    return y, columns + np.multiply.outer(y - 0.5, skills)[:, :, None], roles


def centroid(X, y, new):
    """Diagonal discriminant analysis; with no columns, the dummy."""
    share = (y.sum() + 0.5) / (len(y) + 1)
    no, yes = (X[y == label].sum(axis=0) / max(1, np.sum(y == label)) for label in (0, 1))
    odds = np.exp((new - (no + yes) / 2) @ (yes - no)) * share / (1 - share)
    return np.column_stack([1 / (1 + odds), odds / (1 + odds)])


def simulated(random, design, metric, skills):
    """`skills` has the ensemble's first, and then its members'."""
    y, columns, roles = table(random, design, skills)
    run = Run(y, metrics=(metric,))
    run.tested = replace(run.tested, **roles)
    kind = {"time": "kfold", "test": "holdout"}.get(design.scheme, design.scheme)
    scheme = Scheme(kind, design.folds, design.repeats, 0.5 if design.scheme == "test" else 0.25)
    splits = outer_splits(run.tested, scheme, int(random.integers(1000)), classify=True)
    run.folds = tuple(Fold(test, len(train)) for train, test in splits)

    def answers(X):
        if design.scheme == "test" and X.size:
            # This verdict is about the models as fitted, so they must be equal as fitted.
            odds = np.exp(X[splits[0][1]].sum(axis=1))
            return [np.column_stack([1 / (1 + odds), odds / (1 + odds)])]
        return [centroid(X[train], y[train], X[test]) for train, test in splits]

    for member in range(1, len(skills)):
        run.add_folds(f"member {member}", answers(columns[:, member]))
    members = tuple(each.name for each in run.outcomes)
    run.add_folds("ensemble", answers(columns[:, 0]), "ensemble", members=members)
    run.add_folds("dummy", answers(columns[:, 0, :0]), "baseline")
    return Findings(replace(run.evaluation(design.scheme), repeats=design.repeats))


def rate(design, metric, skills, happened, runs):
    random = np.random.default_rng(0)
    return (
        sum(bool(happened(simulated(random, design, metric, skills))) for _ in range(runs)) / runs
    )


def claims(findings):
    verdict = findings.ensembles[0].verdict
    return verdict and verdict.result != "too_close"


def finds_better(findings):
    verdict = findings.ensembles[0].verdict
    return verdict and verdict.result == "better"


def beats_dummy(findings):
    return findings.beats_baseline


# An ensemble of one member is the hardest case: with more, it must beat each of them.
QUESTIONS = {
    "false claim, noise": ((0, 0), claims),
    "false claim, skill": ((1, 1), claims),
    "noise beats dummy": ((0, 0, 0), beats_dummy),
    "real gain found": ((2, 0.5), finds_better),
}

if __name__ == "__main__":
    for metric in sys.argv[2:] or ("accuracy", "log_loss", "roc_auc"):
        print(metric, *QUESTIONS, sep=" | ")
        for name, design in DESIGNS.items():
            rates = (rate(design, metric, *each, int(sys.argv[1])) for each in QUESTIONS.values())
            print(f"{name:24}", *(f"{each:6.1%}" for each in rates), flush=True)
