"""A table as numbers: all that the engine sees of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql.data.crowd import Crowd
from voteql.data.own_columns import OwnColumn
from voteql.notes import Note
from voteql.texts import TextsByColumn

NO_TARGET = "no target"  # the topic of the note that counts the rows without one
UNANSWERED = "unanswered"  # the topic of the notes that name the unreadable rows


@dataclass(frozen=True)
class Segments:
    """The rows, parted by the values of one column so that each part can be scored."""

    column: str
    names: tuple[str, ...]
    codes: NDArray[Any]  # for each row, an index into `names`


@dataclass(frozen=True)
class Dataset:
    """One entry per kept row in every array.

    `X` is float64 with a column per feature of the schema: a number as it is, a date as epoch
    seconds, a category as the index of its level (-1 for a level that training never saw), a
    text as its fingerprint. NaN is a blank.
    """

    X: NDArray[Any]
    y: NDArray[Any] | None = None  # int32 index into the classes, or float64 values
    weights: NDArray[Any] | None = None  # float64, all above zero
    groups: NDArray[Any] | None = None  # int64 codes
    group_names: tuple[str, ...] = ()  # what the codes stand for, where a column gave them
    times: NDArray[Any] | None = None  # float64
    folds: NDArray[Any] | None = None  # int64 codes of the `folds(COL)` column, in sorted order
    ids: NDArray[Any] | None = None  # objects: the id's text as the file spelt it, or None
    id_hashes: NDArray[Any] | None = None  # uint64, the same in every process and release
    row_numbers: NDArray[Any] | None = None  # from 1, among the file's data rows
    # By column name and coded like X. A voter's labels are indexes into the classes.
    conditions: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    voters: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    crowd: Crowd | None = None  # under `votes`, in place of `voters`
    # Not compared: the fingerprints in X say as much.
    texts: TextsByColumn = field(default_factory=dict, compare=False)
    # What derived columns were computed from. Not compared: those say as much.
    operands: Mapping[str, NDArray[Any]] = field(default_factory=dict, compare=False)
    # For models from elsewhere: the same rows as each saved one reads them, and the raw columns.
    guests: Mapping[str, Dataset] = field(default_factory=dict, compare=False)
    own: Mapping[str, OwnColumn] = field(default_factory=dict, compare=False)
    # Labels that training never saw; `y` numbers them on from the last class.
    unseen_labels: tuple[str, ...] = ()
    relative_weights: bool = False  # only their ratios matter, as under `sample_weight COL`
    # Which rows to predict have a cell that cannot be read as in training; None if none has.
    unreadable: NDArray[Any] | None = None
    # For each target step that `y` has been through: (values, table, rows) in the units before it.
    target_steps: tuple[Callable[..., NDArray[Any]], ...] = ()
    segments: Segments | None = None  # under `--by`
    notes: tuple[Note, ...] = ()

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: NDArray[Any]) -> Dataset:
        changes: dict[str, Any] = {}
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                changes[name] = value[rows]
            elif isinstance(value, Crowd):
                changes[name] = value.take(rows)
            elif isinstance(value, dict) and name != "texts":
                changes[name] = {column: cells[rows] for column, cells in value.items()}
        return replace(self, **changes)

    def answers_of(self, voter: str) -> NDArray[Any]:
        return self.crowd.answers_of(voter) if self.crowd else self.voters[voter]
