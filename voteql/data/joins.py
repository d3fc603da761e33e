"""`--join`: the columns of other files, added to a table by its `id`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voteql.core.votes import Array
from voteql.data.cells.labels import tidy, without_zero_fraction, word_key
from voteql.data.dataset import Dataset
from voteql.data.declared.answer_columns import BOOKKEEPING, FOLD, model_of
from voteql.data.declared.mentions import missing_column
from voteql.data.declared.row_roles import memberships
from voteql.data.roles import Mention
from voteql.data.schema import Schema, find_name
from voteql.data.splits import same_folds
from voteql.data.table import Cells, JoinedFile, Table, shown
from voteql.errors import VoteQLError, counted, mistake

_ABSENT = -1


class _Offer(NamedTuple):
    """One file's column, in the table's row order."""

    file: int
    name: str
    cells: Cells


class Joiner:
    """Reads the files' ids once, and then serves a table or each batch of one.

    `wanted` is None in training. For a later table it names the only columns to add.
    """

    def __init__(self, files: Sequence[Table], id: Mention, wanted: Iterable[str] | None) -> None:
        self._files, self._id = files, id
        self._wanted = None if wanted is None else set(map(word_key, wanted))
        self._numbers: dict[str, int] = {}  # for each spelling of each id
        numbered = [self._numbered(file) for file in files]
        self._rows = [np.full(len(self._numbers), _ABSENT, dtype=np.int32) for _ in files]
        for file, rows, ids in zip(files, self._rows, numbered, strict=True):
            self._refuse_repeats(file, ids, np.bincount(ids))
            rows[ids] = np.arange(len(ids))
        self._uses = np.zeros(len(self._numbers), dtype=np.intp)
        stems = [Path(file.source).name.partition(".")[0] for file in files]
        distinct = len(set(stems)) == len(files)
        self._prefixes = stems if distinct else [f"join{at + 1}" for at in range(len(files))]

    def onto(self, table: Table) -> Table:
        """In training, a row that a file lacks gets blanks, since it may yet be left out."""
        ids, known = self._numbered(table), len(self._rows[0])
        self._uses = np.pad(self._uses, (0, len(self._numbers) - len(self._uses)))
        np.add.at(self._uses, ids, 1)
        self._refuse_repeats(table, ids, self._uses)
        found = [np.where(ids < known, rows.take(ids, mode="clip"), _ABSENT) for rows in self._rows]
        for file, rows in zip(self._files, found, strict=True):
            if self._wanted is not None or (rows == _ABSENT).all():
                _refuse_absent(table, self._id_in(table), file, np.flatnonzero(rows == _ABSENT))
        cells = dict(table.cells)
        names: list[dict[str, str]] = [{} for _ in self._files]
        for name, offer in self._named(table, found):
            cells[name], names[offer.file][name] = offer.cells, offer.name
        joined = tuple(map(JoinedFile, self._files, found, names))
        notes = (*table.notes, *(note for file in self._files for note in file.notes))
        return replace(table, cells=cells, joined=joined, notes=notes)

    def _named(self, table: Table, found: Sequence[Array]) -> Iterator[tuple[str, _Offer]]:
        """A column keeps its name, unless files differ on it; then it is `FILE.NAME`."""
        wanted = self._wanted
        offers: dict[str, list[_Offer]] = defaultdict(list)
        for at, (file, rows) in enumerate(zip(self._files, found, strict=True)):
            id = self._id_in(file)
            for name, cells in file.cells.items():
                in_full = f"{self._prefixes[at]}.{name}"
                if wanted and word_key(in_full) in wanted and in_full not in table.cells:
                    yield in_full, _Offer(at, name, _aligned(cells, rows))
                elif name != id and (wanted is None or word_key(name) in wanted):
                    offers[name].append(_Offer(at, name, _aligned(cells, rows)))

        def differs(cells: Cells, offer: _Offer) -> bool:
            present = np.flatnonzero(found[offer.file] != _ABSENT)
            return offer.name not in BOOKKEEPING and not _alike(cells, offer.cells, present)

        disputed = {
            model_of(name)
            for name, (first, *others) in offers.items()
            if any(differs(first.cells, other) for other in others)
        }
        for name, each in offers.items():
            if name in table.cells:
                if other := next((it for it in each if differs(table.cells[name], it)), None):
                    raise _clash(name, table, self._files[other.file])
            elif model_of(name) not in disputed:
                yield name, each[0]
            elif wanted and len(each) > 1:
                raise _clash(name, self._files[each[0].file], self._files[each[-1].file])
            else:
                yield from ((f"{self._prefixes[it.file]}.{name}", it) for it in each)

    def _id_in(self, table: Table) -> str:
        if (name := find_name(self._id.text, table.names)) is None:
            raise VoteQLError(missing_column(self._id, table, table.names))
        return name

    def _numbered(self, table: Table) -> Array:
        """A number for each row's id, which `12` and `12.0` share."""
        name, numbers = self._id_in(table), self._numbers
        texts = table.cells[name].text.to_list()
        ids = list(map(numbers.get, texts))
        for row in [row for row, number in enumerate(ids) if number is None]:
            if not (key := without_zero_fraction(tidy(texts[row] or ""))):
                cure = "give each row an id, so that it can be joined"
                raise mistake(f"the id `{name}` is blank on {table.place(row)}", cure)
            ids[row] = numbers[texts[row]] = numbers.setdefault(key, len(numbers))
        return np.array(ids, dtype=np.intp)

    def _refuse_repeats(self, table: Table, ids: Array, uses: Array) -> None:
        if len(rows := np.flatnonzero(uses[ids] > 1)):
            again = int(np.flatnonzero(ids == ids[rows[0]])[-1])
            raise mistake(
                f"the id {table.quote(self._id_in(table), again)} is repeated",
                "a join needs one row for each id, so make predictions without `repeats`",
            )


def joined_folds(table: Table, schema: Schema, training: Dataset) -> tuple[str, Array] | None:
    """Checks the files on the rows that training kept. Gives any that has folds, and those."""
    if not table.joined or schema.id is None or training.row_numbers is None:
        return None
    kept, first = np.searchsorted(table.row_numbers, training.row_numbers), None
    for file in table.joined:
        _refuse_absent(table, schema.id, file.table, kept[file.rows[kept] == _ABSENT])
        if FOLD not in file.table.cells:
            continue
        rows, order = np.unique(file.rows[kept], return_inverse=True)
        alone = replace(file.table, cells={FOLD: file.table.cells[FOLD]})
        folds = memberships(alone.take(rows), FOLD, "fold")[0][order]
        first = first or (file.table.source, folds)
        if not same_folds(first[1], folds):
            raise mistake(
                f"the `{FOLD}` columns of {first[0]} and {file.table.source} disagree, so a "
                "combiner would learn from models that saw the rows it is scored on",
                "make all the predictions on the same folds",
            )
    return first


def _refuse_absent(table: Table, id: str, file: Table, rows: Collection[int]) -> None:
    if len(rows):
        raise mistake(
            f"{file.source} is missing {counted(len(rows), 'id')}, "
            f"starting with {table.quote(id, min(rows))}",
            "give it a row for each id; a blank cell there is an abstention",
        )


def _aligned(cells: Cells, rows: Array) -> Cells:
    if np.array_equal(rows, np.arange(len(rows))) and len(rows) == len(cells):
        return cells
    absent = rows == _ABSENT
    taken = cells.take(np.where(absent, rows.max(), rows))
    return taken.blanked(absent) if absent.any() else taken


def _alike(cells: Cells, others: Cells, rows: Array) -> bool:
    if cells.values is not None and others.values is not None:
        # A workbook holds only 16 digits.
        return np.allclose(cells.values[rows], others.values[rows], 1e-14, 0, equal_nan=True)

    def keys(column: Cells) -> Array:
        texts = [without_zero_fraction(tidy(it)).casefold() for it in column.spellings.texts]
        return column.spellings.spread(np.array(texts, dtype=object))[rows]

    return np.array_equal(keys(cells), keys(others))


def _clash(name: str, one: Table, other: Table) -> VoteQLError:
    return mistake(
        f"the column {shown(name)} is in both {one.source} and {other.source}, and differs",
        "rename or remove one of them",
    )
