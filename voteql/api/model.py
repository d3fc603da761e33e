"""`fit`, `load`, and the model that they return."""

from __future__ import annotations

import logging
import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from voteql.api.fit import choose, train
from voteql.api.inputs import SpecLike, announced, read_problem
from voteql.core.aggregation import TOLERANCE
from voteql.core.decision import Decision
from voteql.core.truth import Truth
from voteql.core.votes import Array
from voteql.data.arrays import plain_dataset
from voteql.data.dataset import UNANSWERED, Dataset
from voteql.data.drift import alarms_of
from voteql.data.file_options import DEFAULT_OPTIONS, FileOptions
from voteql.data.records import plain_record
from voteql.data.schema import find_name
from voteql.engine.scheduler import Engine, engine_for
from voteql.errors import Diagnostic, DriftWarning, VoteQLError, counted, mistake
from voteql.files import StrPath
from voteql.kinds.common.alignment import UNKNOWN, places_of
from voteql.kinds.common.node import Node
from voteql.notes import texts
from voteql.plan.problem import Problem
from voteql.plugin import Part
from voteql.registry import registry
from voteql.trained import FEW_ROWS, TrainedModel

if TYPE_CHECKING:
    from voteql.reasons import Reasons


class _Unset:
    def __repr__(self) -> str:
        return "unset"


UNSET: Any = _Unset()


class Model:
    """One fitted ensemble. `X` is a data frame, an array, a file's path, a dict or a list of dicts.

    `sheet`, `encoding`, `header` and `join` say how to read a table, as in `run`.
    `notes` are the remarks on its fitting, and `jobs` is the most threads a prediction may use.
    """

    def __init__(
        self, trained: TrainedModel, notes: tuple[str, ...] = (), jobs: int | None = None
    ) -> None:
        self.trained, self.notes, self.jobs = trained, notes, jobs

    def __repr__(self) -> str:
        return f"<VoteQL model {self.name!r} for {self.trained.schema.task}>"

    @property
    def name(self) -> str:
        return self.trained.name

    @property
    def spec(self) -> str:
        return self.trained.spec

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a prediction needs."""
        return self.trained.schema.inputs

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of `predict_proba`."""
        if self.trained.labels is None:
            raise AttributeError("a regression model has no `classes_`")
        return self.trained.labels

    def decide(
        self,
        X: Any,
        *,
        sheet: str | None = None,
        encoding: str | None = None,
        header: bool = True,
        join: Any = None,
    ) -> Decision:
        """Each row's prediction, scores, and whether it is rejected."""
        decision = self._decide(X, FileOptions(sheet, encoding, header, join), may_reject=True)
        if (labels := self.trained.labels) is None:
            return decision
        return replace(decision, prediction=labels[decision.prediction], classes=labels)

    def predict(
        self,
        X: Any,
        *,
        rejected_label: Any = UNSET,
        sheet: str | None = None,
        encoding: str | None = None,
        header: bool = True,
        join: Any = None,
    ) -> Array:
        """Each row's label or value, and `rejected_label` for a row that the model rejects."""
        if rejected_label is UNSET and self.trained.rejected_label is not None:
            rejected_label = self.trained.rejected_label
        cure = "call `decide`, which marks the rejected rows, or give `rejected_label=`"
        if rejected_label is UNSET and self.trained.rejects:
            raise mistake(f"`{self.name}` can reject rows, which then have no prediction", cure)
        options, labels = FileOptions(sheet, encoding, header, join), self.trained.labels
        decision = self._decide(X, options, may_reject=rejected_label is not UNSET)
        answers = decision.prediction if labels is None else labels[decision.prediction]
        if rejected_label is not UNSET:
            answers = answers.astype(_holding(answers.dtype, rejected_label))
            answers[decision.rejected] = rejected_label
        elif decision.rejected.any():
            rows = counted(int(decision.rejected.sum()), "row")
            raise mistake(f"`{self.name}` has no answer for {rows} whose voters are blank", cure)
        return answers

    def predict_proba(
        self,
        X: Any,
        *,
        sheet: str | None = None,
        encoding: str | None = None,
        header: bool = True,
        join: Any = None,
    ) -> Array:
        """(rows, classes) of probabilities; for a vote, each class's share of the weight."""
        self.trained.check_probabilities()
        return _winner_first(self._decide(X, FileOptions(sheet, encoding, header, join)))

    def reasons(
        self,
        X: Any,
        *,
        sheet: str | None = None,
        encoding: str | None = None,
        header: bool = True,
        join: Any = None,
    ) -> Reasons:
        """Each column's Shapley effect on each row's answer."""
        from voteql.reasons import Explainer

        engine = engine_for(self.jobs)
        explainer = Explainer(self.trained, engine)
        table = self._encoded(X, FileOptions(sheet, encoding, header, join))
        return explainer.reasons(table, self.trained.decide(table, engine))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, or R² in regression, over the rows that it answers."""
        decision, schema = self._decide(X), self.trained.schema
        y = np.asarray(y).ravel()
        if len(y) != len(decision.rejected):
            message = f"`X` has {counted(len(decision.rejected), 'row')}, and `y` has {len(y):,}"
            raise mistake(message, "give one target for each row")
        if schema.classes:
            labels, codes = np.unique(y.astype(str), return_inverse=True)
            places = places_of(labels, schema.classes)
            y = np.where(places == UNKNOWN, len(schema.classes), places)[codes]
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        truth = Truth(y if schema.classes else y.astype(float), weights, len(schema.classes), None)
        metric = registry()["accuracy" if schema.classes else "r2"]
        score = metric.measure(truth, decision, self.trained.gives)
        return np.nan if score is None else float(score)

    # What scikit-learn's `permutation_importance` and `partial_dependence` ask of a fitted model.

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        cure = "call `voteql.fit` with its `spec`, or use `VoteQLClassifier` or `VoteQLRegressor`"
        raise mistake(f"`{self.name}` is fitted already", cure)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

        target = TargetTags(required=True)
        if self.trained.schema.classes:
            return Tags("classifier", target, classifier_tags=ClassifierTags())
        return Tags("regressor", target, regressor_tags=RegressorTags())

    def save(self, path: StrPath) -> None:
        """Write a model file, whole or not at all."""
        from voteql.modelfile.contents import write_model

        write_model(self.trained, path)

    def parts(self) -> Part:
        """All that its file would hold, as plain data under the names of the formats."""
        from voteql.modelfile.parts import parts_of

        return parts_of(self.trained)

    def _decide(
        self, X: Any, options: FileOptions = DEFAULT_OPTIONS, may_reject: bool = False
    ) -> Decision:
        table = self._encoded(X, options)
        if table.unreadable is not None and not may_reject:
            cure = "write it as in training, or call `decide`, which marks such rows as rejected"
            first = [note.text for note in table.notes if note.topic == UNANSWERED][:5]
            raise VoteQLError(*(Diagnostic(text, cure) for text in first))
        for note in table.notes:
            logging.getLogger("voteql").info(note.text)
        for alarm in alarms_of(table, self.trained.schema):
            warnings.warn(alarm, DriftWarning, stacklevel=3)
        return self.trained.decide(table, engine_for(self.jobs) if len(table) > FEW_ROWS else None)

    def _encoded(self, X: Any, options: FileOptions) -> Dataset:
        if isinstance(X, list | tuple) and not (X and isinstance(X[0], Mapping)):
            X = _as_array(X)
        schema = self.trained.schema
        if not options.join and (plain := plain_record(X, schema) or plain_dataset(X, schema)):
            return plain

        from voteql.data.encoding import encode
        from voteql.data.reading import read_table

        return encode(read_table(X, options, schema), schema, "predict")


def _as_array(rows: list[Any] | tuple[Any, ...]) -> Array:
    try:
        return np.asarray(rows)
    except ValueError:
        raise mistake("the rows differ in length", "give each row a cell for each column") from None


def _winner_first(decision: Decision) -> Array:
    """The scores, with a tie's winner raised by one last digit, so that `argmax` finds it."""
    scores = np.asarray(decision.scores)
    rows = np.flatnonzero((scores.argmax(axis=1) != decision.prediction) & ~decision.rejected)
    if len(rows):
        scores, winners = scores.copy(), decision.prediction[rows]
        own, top = scores[rows, winners], scores[rows].max(axis=1)
        scores[rows, winners] = np.where(own >= top * (1 - TOLERANCE), np.nextafter(top, 1), own)
    return scores


def _holding(dtype: np.dtype[Any], label: Any) -> np.dtype[Any]:
    """A type for the labels and one more, in which no number becomes text and no flag a number."""
    other = np.asarray(label).dtype
    alike = any(dtype.kind in kinds and other.kind in kinds for kinds in ("iuf", "U", "b"))
    return np.result_type(dtype, other) if alike else np.dtype(object)


def fit(
    spec: SpecLike,
    data: Any,
    *,
    only: str | None = None,
    target: str | None = None,
    models: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cache: bool | str | os.PathLike[str] = False,
    client: Any = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    join: Any = None,
) -> Model:
    """Fit a spec's ensemble on all the rows of a data frame or a file.

    `only` names it, where the spec has several. The other arguments are those of `run`.
    """
    options = FileOptions(sheet, encoding, header, join)
    problem = announced(read_problem(spec, data, target, options, models=models))
    node = choose(problem.plan, only)
    return fit_problem(problem, node, engine_for(jobs, cache, client), data, jobs)


def fit_problem(
    problem: Problem, node: Node, engine: Engine, data: Any, jobs: int | None = None
) -> Model:
    from voteql.data.leaks import leak_notes
    from voteql.evaluation.forecast import forecast

    if engine.client is None:
        forecast(problem, [(node, len(problem.table))], engine.jobs).announce()
    trained, notes = train(problem, node, engine, _labels(problem, data))
    return Model(trained, (*texts(leak_notes(problem.table, problem.schema)), *notes), jobs)


def _labels(problem: Problem, data: Any) -> Array | None:
    """The classes as a file spelt them, or as the numbers or flags that a data frame held."""
    schema, table = problem.schema, problem.table
    if schema.task == "regression":
        return None
    is_derived = any(each.name == schema.target for each in schema.derived)
    if not isinstance(data, str | os.PathLike) and table.y is not None and not is_derived:
        assert schema.target is not None and table.row_numbers is not None
        examples = table.row_numbers[np.unique(table.y, return_index=True)[1]] - 1
        labels = np.array(_cells(data, schema.target, examples))
        if labels.dtype.kind in "biuf" and labels.shape == (len(schema.classes),):
            return labels
    return np.array(schema.classes)


def _cells(data: Any, column: str, rows: Array) -> list[Any]:
    import narwhals as nw

    if isinstance(data, np.ndarray):
        return list(data[rows, int(column.removeprefix("x"))])
    frame = nw.from_native(data)
    names = {str(name): name for name in frame.columns}
    if (name := find_name(column, names)) is None:
        return []
    if isinstance(frame, nw.LazyFrame):
        frame = frame.select(nw.nth(list(names).index(name))).collect()
    series = frame.get_column(names[name])
    return [series.item(row) for row in rows.tolist()]


def load(path: StrPath, *, jobs: int | None = None) -> Model:
    """Open a model file from `voteql fit`, `Model.save` or an estimator's `save`."""
    from voteql.modelfile.contents import read_model

    return Model(read_model(path), jobs=jobs)
