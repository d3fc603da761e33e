"""Signs that a score will be better than the model is."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql.core.draws import row_keys
from voteql.core.moments import mean_and_deviation
from voteql.data.cells.labels import label_index
from voteql.data.columns.readings import has_fractions
from voteql.data.dataset import Dataset
from voteql.data.declared.mentions import in_spec
from voteql.data.frame import take_rows
from voteql.data.schema import Schema
from voteql.errors import counted, listing, mistake
from voteql.notes import Note

_ENOUGH_ROWS = 30
_SAMPLE_ROWS = 2_000
_DUPLICATE_SAMPLE_ROWS = 20_000
_DETERMINED = 0.95  # the share of a blind guess's errors that the feature must remove
_CORRELATED = 0.88  # the share of the target's variance that the feature must explain
_MANY_DUPLICATES = 0.05
_ENOUGH_VALUES = 5
_FAR = 1.5  # times the range of the other values
_MOST_NOTES = 5


def leak_notes(dataset: Dataset, schema: Schema) -> list[Note]:
    if dataset.y is None or len(dataset) < _ENOUGH_ROWS or not schema.features:
        return []
    y = dataset.y
    return (
        _sentinels(dataset, y, schema)
        + _telling_features(dataset, y, schema)
        + _duplicates(dataset, y)
    )


def check_apart(trained: Dataset, tested: Dataset, schema: Schema) -> None:
    """A test table is a split like any other, so `group` and `time` must hold across it."""
    known = label_index(trained.group_names)
    if shared := [name for name in tested.group_names if known.find(name) is not None]:
        raise mistake(
            f"the test table shares {counted(len(shared), 'group')} of `{schema.group}` with the "
            f"training table: {listing(shared, most=4)}",
            "keep each group in one of the tables; or, to score new rows of known groups, write "
            f"`drop {in_spec(schema.group or '')}` in place of `group`",
        )
    if trained.times is None or tested.times is None:
        return
    if early := int((tested.times <= trained.times.max()).sum()):
        raise mistake(
            f"in {counted(early, 'test row')}, `{schema.time}` is no later than in the last "
            "training row",
            "test only on later rows, or leave out `time`",
        )


def _sentinels(dataset: Dataset, y: NDArray[Any], schema: Schema) -> list[Note]:
    """A value like -200 that recurs far from all the others often stands for a blank."""
    rows = slice(None, None, len(y) // _SAMPLE_ROWS | 1)
    features = zip(schema.features, dataset.X[rows].T, strict=True)
    columns = {column.source: values for column, values in features if column.kind == "number"}
    if schema.task == "regression":
        columns[schema.target or "y"] = y[rows]
    far: dict[float, list[str]] = {}
    for name, values in columns.items():
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if len(distinct) < _ENOUGH_VALUES:
            continue
        for end, rest in ((0, distinct[1:]), (-1, distinct[:-1])):
            gap = np.abs(rest - distinct[end]).min()
            if distinct[end] and counts[end] >= 3 and gap > _FAR * np.ptp(rest):
                far.setdefault(float(distinct[end]), []).append(name)
    return [
        Note(
            "sentinel",
            f"{value:.10g}",
            f"{value:.10g} recurs far from the other values of {listing(names)}; if it stands for "
            f"a blank, write `missing {value:.10g} in {', '.join(map(in_spec, names[:12]))}`",
        )
        for value, names in far.items()
    ][:_MOST_NOTES]


def _telling_features(dataset: Dataset, y: NDArray[Any], schema: Schema) -> list[Note]:
    # Shuffled, so that in a table sorted by its target equal values are not in the target's order.
    rows = np.random.default_rng(0).choice(len(y), min(len(y), _SAMPLE_ROWS), replace=False)
    y = y[rows]
    voters = {voter.name for voter in schema.voters}
    notes = []
    for position, column in enumerate(schema.features):
        values = np.nan_to_num(dataset.X[rows, position], nan=np.inf)
        if (
            column.name in voters
            or column.kind == "text"
            or not _determines(values, y, schema.task)
        ):
            continue
        name = in_spec(column.source)
        note = (
            f"`{column.name}` alone nearly determines the target; if it is not known at the time "
            f"of prediction, write `drop {name}`"
        )
        if schema.group is None and _could_be_groups(values):
            note += f"; if it tells apart people or things with several rows, write `group {name}`"
        notes.append(Note("leak", column.name, note))
    return notes[:_MOST_NOTES]


def _could_be_groups(values: NDArray[Any]) -> bool:
    distinct = np.unique(values)
    return 5 <= len(distinct) <= len(values) // 2 and not has_fractions(distinct)


def _determines(values: NDArray[Any], y: NDArray[Any], task: str) -> bool:
    """Guess each row's target from the next row in the feature's order, and compare with chance."""
    ordered = y[np.argsort(values, kind="stable")]
    if task == "regression":
        deviation = mean_and_deviation(y)[1]
        return bool(
            deviation and np.mean((np.diff(ordered) / deviation) ** 2) < 2 * (1 - _CORRELATED)
        )
    counts = np.bincount(y)
    chance = len(y) - float(counts @ counts) / len(y)
    # Even a perfect ordering changes class once for each class after the first.
    changes = np.count_nonzero(np.diff(ordered)) - (np.count_nonzero(counts) - 1)
    return chance >= 10 and bool(changes <= (1 - _DETERMINED) * chance)


def _duplicates(dataset: Dataset, y: NDArray[Any]) -> list[Note]:
    X, rows = dataset.X, np.arange(len(y))
    if len(y) > _DUPLICATE_SAMPLE_ROWS:
        # Sampling by a hash of some values keeps a row's copies with it.
        some = row_keys(X[:, :: max(1, X.shape[1] // 4)])
        rows = np.flatnonzero(some % np.uint64(len(y) // _DUPLICATE_SAMPLE_ROWS + 1) == 0)
        rows = rows[: 5 * _DUPLICATE_SAMPLE_ROWS]
    if len(rows) < _ENOUGH_ROWS:
        return []
    X = take_rows(X, rows)
    hashes = row_keys(np.column_stack([X, y[rows]]))
    together = next(
        (each for each in (dataset.groups, dataset.folds, dataset.times) if each is not None), None
    )
    apart = len(rows)
    if together is not None:
        apart = len(np.unique(row_keys(np.column_stack([X, y[rows], together[rows]]))))
    share = (apart - len(np.unique(hashes))) / len(rows)
    if share < _MANY_DUPLICATES or _chance_repeats(X, len(y)) > share / 100:
        return []
    text = (
        f"about {share:.0%} of the rows repeat another row exactly, so copies fall on both sides "
        "of a fold and flatter the scores; remove them, or keep them together with `group`"
    )
    return [Note("duplicates", "", text)]


def _chance_repeats(X: NDArray[Any], rows: int) -> float:
    """How many twins a row would have if the columns were unrelated."""
    expected = float(rows)
    for column in X[:_SAMPLE_ROWS].T:
        shares = np.unique(column, return_counts=True)[1] / len(column)
        expected *= float(shares @ shares)
    return expected
