"""Learners made from estimators that follow scikit-learn's conventions."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from voteql.core.votes import Array, Gives, Task
from voteql.plugin.definitions import Learner, Needs, Options
from voteql.plugin.estimator_fit import (
    fit_estimator,
    fit_takes,
    leak_message,
    leaking_option,
    read_only,
)
from voteql.plugin.options import SEED, Option, OptionError
from voteql.plugin.training import Predictor, Training
from voteql.stored import Stored, require

_REFUSED_NAMES = {
    name: reason
    for names, reason in {
        "n_jobs n_threads nthread num_threads thread_count": "`--jobs` sets the threads",
        "verbose verbosity silent": "standard output is kept for results",
        "copy copy_X copy_X_train": "other fits share the rows",
        "memory solver_options": "a spec cannot name files",
        "warm_start": "every fit starts afresh",
        "decision_function_shape": "a member gives one score for each class",
    }.items()
    for name in names.split()
}
_REFUSED_WORDS = {
    "kernel": (("precomputed",), "a table holds features, not a kernel"),
    "metric": (("precomputed",), "a table holds features, not distances"),
    "strategy": (("stratified", "uniform"), "a row's answer would depend on its batch"),
}


@dataclass(frozen=True)
class FittedEstimator(Stored):
    estimator: Any
    gives: Gives

    def check(self) -> None:
        require(hasattr(self.estimator, "predict"), "its estimator cannot predict")

    def predict(self, X: Array) -> Array | tuple[Array, Array]:
        X = read_only(X)
        if self.gives == "probabilities":
            return np.asarray(self.estimator.predict_proba(X), dtype=float)
        if self.gives == "values":
            return np.asarray(self.estimator.predict(X), dtype=float).reshape(len(X))
        if self.gives == "labels":
            return np.asarray(self.estimator.predict(X), dtype=np.intp)
        margins = np.asarray(self.estimator.decision_function(X), dtype=float)
        if margins.ndim == 1:
            return np.column_stack([-margins, margins])
        return np.asarray(self.estimator.predict(X), dtype=np.intp), margins


def estimator_learner(
    name: str,
    summary: str,
    *,
    classifier: type | str | None = None,
    regressor: type | str | None = None,
    options: tuple[Option, ...] = (),
    only_for: Mapping[str, Task] | None = None,
    seeded: bool = True,
    train: Callable[[Any, Training], Predictor] | None = None,
    **fields: Any,
) -> Learner:
    """A learner from a class, or its lazy name "module:Class", for either task or both.

    Each of `options` sets the estimator's parameter of its name or of an alias; `only_for` lists
    those that one task lacks. `train(unfitted estimator, training)` replaces the plain fit.
    `fields` are those of `Learner`. Any of `gives`, `takes_weights` and `needs` that is left out
    is read from the estimator, which costs an import whenever a spec is checked.
    """
    sources: dict[Task, Any] = {"classification": classifier, "regression": regressor}
    sources = {task: source for task, source in sources.items() if source is not None}
    modules = [
        s.partition(":")[0] if isinstance(s, str) else s.__module__ for s in sources.values()
    ]
    fields["modules"] = tuple(dict.fromkeys([*modules, *fields.get("modules", ())]))
    fields |= {"name": name, "summary": summary, "options": (*options, SEED) if seeded else options}
    return _Wrapper(sources, options, only_for or {}, train, fields).learner()


@dataclass(frozen=True, eq=False)
class _Wrapper:
    sources: Mapping[Task, Any]
    declared: tuple[Option, ...]
    only_for: Mapping[str, Task]
    train: Callable[[Any, Training], Predictor] | None
    fields: Mapping[str, Any]

    def learner(self) -> Learner:
        return Learner(
            tasks=tuple(self.sources),
            fit=self.fit,
            more_options=self.more_options,
            specialise=self.specialise,
            **self.fields,
        )

    def more_options(self, task: Task) -> list[str]:
        taken = {name for each in (*self.declared, SEED) for name in (each.name, *each.aliases)}
        return sorted(self._blank(task).get_params(deep=False).keys() - taken - {"probability"})

    def specialise(self, task: Task, options: Options, constrained: bool) -> Learner:
        refuse_other_task(task, options, self.declared, self.only_for)
        undeclared = options.keys() - {option.name for option in (*self.declared, SEED)}
        unknown = {"gives", "takes_weights", "needs"} - self.fields.keys()
        if not undeclared and not unknown:
            return self.learner()
        for name in sorted(undeclared):
            _check_option(self._blank(task), name, options[name])
        estimator = self._configured(task, options)
        if constrained and (leaking := leaking_option(estimator)):
            raise OptionError(leaking, leak_message(leaking), "leave it out")
        from sklearn.utils import get_tags

        tolerant = (
            hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.allow_nan
        )
        found: dict[str, Any] = {
            "gives": estimator_gives(estimator, task)
            if task == "classification"
            else Learner.gives,
            "takes_weights": fit_takes(estimator, "sample_weight"),
            "needs": Needs(no_gaps=not tolerant),
        }
        return replace(self.learner(), **{field: found[field] for field in unknown})

    def fit(self, training: Training, **options: Any) -> Predictor:
        estimator = self._configured(training.task, options)
        estimator.set_params(**_bound_to(training, estimator.get_params(deep=False)))
        if self.train:
            return self.train(estimator, training)
        gives = self.fields.get("gives") if training.labels else None
        fitted = fit_estimator(estimator, training)
        return FittedEstimator(fitted, gives or estimator_gives(estimator, training.task))

    def _blank(self, task: Task) -> Any:
        source = self.sources[task]
        if isinstance(source, str):
            module, _, name = source.partition(":")
            source = getattr(importlib.import_module(module), name)
        return source()

    def _configured(self, task: Task, options: Options) -> Any:
        estimator = self._blank(task)
        known = estimator.get_params(deep=False)
        parameters = {name: value for name, value in options.items() if name != SEED.name}
        for option in self.declared:
            value = parameters.pop(option.name, option.default)
            if self.only_for.get(option.name, task) == task:
                names = (name for name in (option.name, *option.aliases) if name in known)
                parameters[next(names, option.name)] = value
        return estimator.set_params(**parameters)


def refuse_other_task(
    task: Task, options: Options, declared: Iterable[Option], only_for: Mapping[str, Task]
) -> None:
    """Raise OptionError if an option that only the other task has is set."""
    for option in declared:
        name, its_task = option.name, only_for.get(option.name, task)
        if its_task != task and options.get(name, option.default) != option.default:
            raise OptionError(name, f"`{name}` is an option for {its_task} only", "leave it out")


def _check_option(blank: Any, name: str, value: Any) -> None:
    if name in _REFUSED_NAMES:
        raise OptionError(name, f"`{name}` cannot be set: {_REFUSED_NAMES[name]}", "leave it out")
    words, reason = _REFUSED_WORDS.get(name, ((), ""))
    if value in words:
        raise OptionError(name, f"`{name}` cannot be `{value}`: {reason}")
    if name == "cv" and not (value is None or (type(value) is int and value > 1)):
        raise OptionError(name, "`cv` must be a number of folds, from 2")
    try:
        blank.set_params(**{name: value})
        if hasattr(blank, "_parameter_constraints"):
            blank._validate_params()
    except (ValueError, TypeError) as failure:
        raise OptionError(name, str(failure)) from None


def _bound_to(training: Training, parameters: Options) -> dict[str, Any]:
    """The parameters that depend on the fit: its seed, its one thread, and labels as indexes."""
    bound: dict[str, Any] = {"random_state": training.seed} if "random_state" in parameters else {}
    if parameters.get("n_jobs") not in (None, 1):
        bound["n_jobs"] = 1
    if isinstance(weights := parameters.get("class_weight"), dict):
        bound["class_weight"] = dict(enumerate(weights.get(each, 1.0) for each in training.labels))
    for name in ("constant", "outlier_label") if training.labels else ():
        if (label := parameters.get(name)) not in (None, "most_frequent"):
            if str(label) not in training.labels:
                raise ValueError(f"`{name}` is `{label}`, and no training row has that class")
            bound[name] = training.labels.index(str(label))
    return bound


def estimator_gives(estimator: Any, task: Task) -> Gives:
    if task == "regression":
        return "values"
    if hasattr(estimator, "predict_proba"):
        return "probabilities"
    return "margins" if hasattr(estimator, "decision_function") else "labels"
