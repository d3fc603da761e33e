"""A spec as a scikit-learn estimator."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

import narwhals.dependencies
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from voteql.api.fit import choose, train
from voteql.api.fit_arguments import Examples, problem_from
from voteql.api.guests import drafted_with
from voteql.api.inputs import SpecLike, announced, parsed
from voteql.api.model import UNSET, Model
from voteql.core.decision import Decision
from voteql.core.votes import Array, Gives, Task
from voteql.data.columns.number import NumberColumn
from voteql.data.schema import Schema
from voteql.engine.scheduler import engine_for
from voteql.errors import VoteQLError, mistake
from voteql.files import StrPath
from voteql.plan.draft import Draft, draft
from voteql.plan.survey import saved_files
from voteql.registry import Registry, registry
from voteql.trained import PROPORTIONS

if TYPE_CHECKING:
    from voteql.reasons import Reasons


class _Estimator(BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[Task]

    def __init__(
        self,
        spec: SpecLike = "auto",
        *,
        only: str | None = None,
        models: Mapping[str, Any] | None = None,
        rejected_label: Any = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        cache: bool | str | os.PathLike[str] = False,
        client: Any = None,
    ) -> None:
        self.spec = spec
        self.only = only
        self.models = models
        self.rejected_label = rejected_label
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.cache = cache
        self.client = client

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """No group in `groups` is on both sides of any inner split."""
        drafted = _draft(self.spec, self.models, self._task, self._seed())
        if drafted.mistakes:
            raise VoteQLError(*drafted.mistakes)
        X = self._training_table(X, y)
        # Given a series of nullable integers itself, scikit-learn would make floats of them.
        y, labels = self._coded(column_or_1d(np.asarray(y), warn=True))
        weights, groups = _weights(sample_weight), _group_codes(groups)
        check_consistent_length(X, y, weights, groups)
        problem = announced(problem_from(drafted, Examples(X, y, labels, weights, groups)))
        engine = engine_for(self.n_jobs, self.cache, self.client)
        self._trained, self.notes_ = train(problem, choose(problem.plan, self.only), engine, labels)
        if labels is not None:
            self.classes_ = labels
        return self

    @property
    def model_(self) -> Model:
        """The fitted model, which follows later changes to `n_jobs` and `rejected_label`."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        trained = self._trained
        if self.rejected_label is not None:
            trained = replace(trained, rejected_label=self.rejected_label)
        return Model(trained, self.notes_, self.n_jobs)

    def predict(self, X: Any, *, rejected_label: Any = UNSET) -> Array:
        """Each row's label or value, and `rejected_label` for a row that the model rejects."""
        return self.model_.predict(self._table(X), rejected_label=rejected_label)

    def decide(self, X: Any) -> Decision:
        """Each row's prediction, scores, and whether it is rejected."""
        return self.model_.decide(self._table(X))

    def reasons(self, X: Any) -> Reasons:
        """Each column's Shapley effect on each row's answer."""
        return self.model_.reasons(self._table(X))

    def save(self, path: StrPath) -> None:
        """Write a model file, for `voteql.load` or `voteql predict`."""
        self.model_.save(path)

    def _coded(self, y: Array) -> tuple[Array, Array | None]:
        if self._task == "regression":
            return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), None
        if y.dtype == object and set(map(type, cells := y.tolist())) == {str}:
            # numpy would sort every cell, which takes longer than a quick learner's fit.
            index = {label: at for at, label in enumerate(sorted(set(cells)))}
            found = np.fromiter(map(index.__getitem__, cells), np.int32, len(cells))
            return found, np.array(list(index), dtype=object)
        check_classification_targets(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
        labels, codes = np.unique(y, return_inverse=True)
        return codes.astype(np.int32), labels

    def _seed(self) -> int | None:
        if self.random_state is None:
            return None
        random = check_random_state(self.random_state)
        given = isinstance(self.random_state, int | np.integer)
        return int(self.random_state) if given else int(random.randint(2**31))  # type: ignore[arg-type]

    def _training_table(self, X: Any, y: Any) -> Any:
        if y is None:
            validate_data(self, y=y)  # raises scikit-learn's own message
        if narwhals.dependencies.is_into_dataframe(X):
            return validate_data(self, X, skip_check_array=True)
        return validate_data(self, X, dtype=None, ensure_all_finite=False)

    def _table(self, X: Any) -> Any:
        """A data frame's columns are matched by name, so scikit-learn checks only arrays."""
        if type(X) is np.ndarray:
            if X.dtype.kind in "fiub" and X.shape[1:] == (self.n_features_in_,) and len(X):
                return X
        elif narwhals.dependencies.is_into_dataframe(X):
            return X
        return validate_data(self, X, dtype=None, ensure_all_finite=False, reset=False)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_trained")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_clone__(self) -> Self:
        # A Dask client can be shared, but neither copied nor pickled.
        twin: Self = BaseEstimator.__sklearn_clone__(copy.copy(self))
        twin.client = self.client
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "client": None}


def _draft(spec: SpecLike, models: Mapping[str, Any] | None, task: Task, seed: int | None) -> Draft:
    if isinstance(spec, str) and not models:
        drafted = _draft_of_text(spec, task, seed, registry())
        if not any(saved_files(drafted.spec)):  # which may have changed since
            return drafted
    return drafted_with(parsed(spec), models, task, seed)


@lru_cache(maxsize=16)
def _draft_of_text(text: str, task: Task, seed: int | None, names: Registry) -> Draft:
    """A search fits one spec many times, and on small tables checking it again would show."""
    return draft(parsed(text), task, seed)


def _weights(given: Any) -> Array | None:
    if given is None:
        return None
    weights: Array = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.ndim != 1:
        raise mistake(f"`sample_weight` has shape {weights.shape}", "give one weight for each row")
    if weights.min() < 0:
        raise mistake("`sample_weight` has a negative weight", "give weights of zero or more")
    if not weights.any():
        raise mistake("every weight in `sample_weight` is zero", "give some rows a weight")
    return weights


def _group_codes(given: Any) -> Array | None:
    if given is None:
        return None
    groups = column_or_1d(check_array(given, ensure_2d=False, dtype=None, input_name="groups"))
    try:
        return np.unique(groups, return_inverse=True)[1].astype(np.int64)
    except TypeError:
        raise mistake("`groups` has blanks or mixed types", "give every row a group") from None


def _gives(estimator: _Estimator) -> Gives:
    """Meta-estimators ask before fitting too; then the spec is planned for a stand-in table."""
    if estimator.__sklearn_is_fitted__():
        return estimator.model_.trained.gives
    stand_in = Schema(None, "classification", ("0", "1"), 1, (NumberColumn("x0"),))
    try:
        drafted = _draft(estimator.spec, estimator.models, "classification", None)
        return choose(drafted.plan(stand_in, 1_000, False), estimator.only).gives
    except (VoteQLError, TypeError):
        return "probabilities"  # it names columns or labels, or has a mistake that `fit` reports


class VoteQLClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A classifier written in VoteQL: `spec` is its text, or a `pathlib.Path`.

    `models` names other estimators for the spec, as in `run`.
    `only` names the ensemble, where the spec has several. `rejected_label` is what `predict` gives
    a rejected row. `n_jobs=None` uses every available core, and `random_state=None` leaves the
    spec's seed. `cache` is True or a folder, and `client` is a `dask.distributed.Client`.
    """

    _task = "classification"

    @available_if(lambda self: _gives(self) in PROPORTIONS)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """(rows, classes) of probabilities; for a vote, each class's share of the weight."""
        return self.model_.predict_proba(self._table(X))

    @available_if(lambda self: _gives(self) == "margins")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        """The margins of a learner such as `svm`; with two classes, those of the second."""
        margins = np.asarray(self.model_._decide(self._table(X)).scores)
        return margins[:, 1] if len(self.classes_) == 2 else margins


class VoteQLRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A regressor written in VoteQL. Its arguments are those of `VoteQLClassifier`."""

    _task = "regression"
