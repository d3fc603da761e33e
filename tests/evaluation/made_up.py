"""Evaluations built from given answers, with no fitting."""

import numpy as np

from voteql.core.decision import Decision
from voteql.core.truth import Truth
from voteql.data.columns.column import IgnoredColumn
from voteql.data.columns.number import NumberColumn
from voteql.data.dataset import Dataset
from voteql.data.schema import Schema
from voteql.evaluation.record import Evaluation, Fold, Outcome
from voteql.registry import registry


def known_metrics():
    return registry().metrics


def measure(name, truth, decision, gives):
    return registry()[name].measure(truth, decision, gives)


class Run:
    """Fold `i` of `folds` tests the rows `i`, `i + folds`, and so on. One fold is a holdout."""

    def __init__(self, y, classes=("no", "yes"), metrics=("accuracy",), folds=5, **dataset):
        y = np.asarray(y)
        self.metrics = metrics
        self.tested = Dataset(np.zeros((len(y), 1)), y if metrics else None, **dataset)
        self.schema = Schema(
            "y" if metrics else None,
            "classification" if classes else "regression",
            classes,
            positive=1 if len(classes) == 2 else None,
            columns=(NumberColumn("x"), IgnoredColumn("key", reason="the id")),
            id="key",
        )
        self.truth = Truth(y, self.tested.weights, len(classes), self.schema.positive)
        tested = [np.arange(fold, len(y), folds) for fold in range(folds)]
        self.folds = tuple(Fold(rows, len(y) - len(rows) or 3 * len(y)) for rows in tested)
        self.outcomes = []

    def add(self, name, answers, role="member", rejected=None, tied=None, **more):
        """`answers` holds labels, values, or (rows, classes) of probabilities."""
        by_fold = [np.asarray(answers)[fold.rows] for fold in self.folds]
        return self.add_folds(name, by_fold, role, rejected, tied, **more)

    def add_folds(self, name, by_fold, role="member", rejected=None, tied=None, **more):
        gives = "labels" if self.schema.classes else "values"
        if by_fold[0].ndim == 2:
            gives = "probabilities"
        decisions = []
        for fold, answers in zip(self.folds, by_fold, strict=True):
            plain = Decision.of(answers)
            if gives == "probabilities":
                plain = Decision.of(answers.argmax(axis=1), answers)
            masks = [plain.tied if mask is None else mask[fold.rows] for mask in (rejected, tied)]
            decisions.append(Decision(plain.prediction, plain.scores, *masks))
        metrics = {
            metric: tuple(
                measure(metric, self.truth.take(fold.rows), decision, gives)
                for fold, decision in zip(self.folds, decisions, strict=True)
            )
            for metric in self.metrics
        }
        can_reject = rejected is not None
        outcome = Outcome(name, role, gives, can_reject, tuple(decisions), metrics, 0.25, **more)
        self.outcomes.append(outcome)
        return self

    def ensemble(self, name, answers, **more):
        """Of all the members added so far."""
        members = tuple(each.name for each in self.outcomes if each.role == "member")
        return self.add(name, answers, "ensemble", **{"members": members, **more})

    def averaged(self, name, members, **more):
        """Add the members, by name, and the mean of their probabilities or values."""
        for member, answers in members.items():
            self.add(member, answers)
        stacked = np.array(list(members.values()))
        total, count = stacked.sum(axis=0), len(members)

        def leave_one_out(fold):
            rows = self.folds[fold].rows
            rests = ((total[rows] - each[rows]) / (count - 1) for each in stacked)
            if not self.schema.classes:
                return [Decision.of(rest) for rest in rests]
            return [Decision.of(rest.argmax(axis=1), rest) for rest in rests]

        shares = (1 / count,) * count
        fixed = {"leave_one_out": leave_one_out, "averages": True, "member_weights": shares}
        return self.ensemble(name, total / count, members=tuple(members), **fixed, **more)

    def evaluation(self, scheme="kfold", repeats=1):
        roles = ["ensemble", "member", "baseline"]
        outcomes = sorted(self.outcomes, key=lambda outcome: roles.index(outcome.role))
        return Evaluation(
            spec="soft(a, b)  # <b>spec</b>",
            source="table.csv",
            schema=self.schema,
            rows=len(self.tested),
            tested=self.tested,
            scheme=scheme,
            description=f"{len(self.folds)}-fold cross-validation",
            repeats=repeats,
            folds=self.folds,
            metrics=self.metrics,
            definitions=known_metrics(),
            outcomes=tuple(outcomes),
            seed=0,
            fits_run=15,
            fits_cached=5,
            versions={"voteql": "1.0"},
        )


def guesses(random, y, n_classes, skill):
    """Probabilities that lean towards the truth by `skill`."""
    odds = np.exp(random.normal(size=(len(y), n_classes)) + skill * np.eye(n_classes)[y])
    return odds / odds.sum(axis=1, keepdims=True)


def busy_run(classes=("no", "yes"), names=("lr", "rf", "nb"), metrics=None, rows=400):
    """A run with a little of everything."""
    random, size = np.random.default_rng(0), len(classes)
    y = random.integers(size, size=rows)
    ids = np.array([f"{classes[0]}{row}" for row in range(rows)], dtype=object)
    run = Run(y, classes, metrics or ("accuracy", "log_loss"), ids=ids)
    members = {name: guesses(random, y, size, 2) for name in names}
    members[names[-1]] = guesses(random, y, size, 0)
    importance = {classes[0]: (0.1, 0.2, 0.1, 0.2, 0.15), "x": (0.3,) * 5}
    run.averaged("vote", members, importance=importance, curve={1: 0.7, 5: 0.8, 10: 0.85})
    first, weights = members[names[0]], (0.75, 0.25, *[0.0] * (len(names) - 2))
    run.ensemble(
        "careful",
        first,
        rejected=first.max(axis=1) < np.quantile(first.max(axis=1), 0.25),
        member_weights=weights,
        learned_weights=True,
        thresholds=(0.7, 0.8, 0.75, 0.7, 0.7),
    )
    run.ensemble(
        f"route({', '.join(names[:6])})",
        first.argmax(axis=1),
        tied=np.arange(rows) < 7,
        out_of_bag=0.8125,
        branches=(f"x = {classes[0]}", "else"),
        branch_taken=(np.arange(rows) >= 100).astype(int),
    )
    return run.add("dummy", np.full((rows, size), 1 / size), "baseline")
