"""Named columns of cells as a source gave them, before anything is typed."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from voteql.errors import VoteQLError
from voteql.notes import Note

_FEW_ROWS = 500
_T = TypeVar("_T")
StoredAs = Literal["text", "number", "date", "duration", "category"]


@dataclass(frozen=True)
class Spellings:
    """A text column as its distinct texts, with an empty cell as the empty text."""

    texts: list[str]
    codes: NDArray[Any]

    @classmethod
    def of(cls, text: pl.Series) -> Spellings:
        if len(text) <= _FEW_ROWS:
            return cls.of_texts(text.to_list())
        # No `fill_null`: it needs Polars' threads, which a forked process lacks.
        kind = categorical_type()
        coded = text.cast(kind)
        codes = coded.to_physical().to_numpy()
        if text.has_nulls():
            blank = pl.Series([""]).cast(kind)
            codes = np.nan_to_num(codes, nan=blank.to_physical()[0]).astype(np.uint32)
        return cls.of_codes(codes, kind)

    @classmethod
    def of_texts(cls, cells: Iterable[str | None]) -> Spellings:
        index: dict[str, int] = {}
        codes = [index.setdefault(cell or "", len(index)) for cell in cells]
        return cls(list(index), np.array(codes, dtype=np.intp))

    @classmethod
    def of_codes(cls, codes: NDArray[Any], kind: pl.Categorical) -> Spellings:
        """Some series of this type must still exist, or Polars forgets its texts."""
        return cls(kind.categories.to_series().to_list(), codes)

    @cached_property
    def counts(self) -> dict[str, int]:
        counts = np.bincount(self.codes, minlength=len(self.texts))
        return dict(zip(self.texts, counts.tolist(), strict=True))

    def spread(self, per_text: Any) -> NDArray[Any]:
        """One value for each row, from one for each distinct text."""
        return np.asarray(per_text).take(self.codes, axis=0)

    def take(self, rows: NDArray[Any]) -> Spellings:
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.texts)) > 0
        return Spellings(list(compress(self.texts, used)), (np.cumsum(used) - 1)[codes])


def categorical_type() -> pl.Categorical:
    """A type whose codes no other column shares."""
    return pl.Categorical(pl.Categories.random())


@dataclass(frozen=True, eq=False)
class Cells:
    """One column. Its text is made on demand, since numbers and codes seldom need it.

    A date's value is in seconds since 1970, and a duration's, or a time of day's, in seconds.
    A column that mixes types is text, with its dates and times spelt as in ISO 8601.
    """

    load_text: Callable[[], pl.Series]
    stored_as: StoredAs = "text"
    values: NDArray[Any] | None = None  # float64, unless the source had text or a mixture
    coded: Spellings | None = None  # where the source found the distinct texts
    stored_numbers: NDArray[Any] | None = None  # of a mixture: NaN where a cell is not a number
    exact_text: bool = False  # a typed source chose text, so `250.10` is not `250.1`

    @classmethod
    def of_text(cls, text: pl.Series) -> Cells:
        return cls(lambda: text)

    @classmethod
    def of_spellings(cls, coded: Spellings) -> Cells:
        return cls(lambda: pl.Series(coded.texts, dtype=pl.String).gather(coded.codes), coded=coded)

    def __len__(self) -> int:
        held = self.coded.codes if self.coded else self.values
        return len(self.text if held is None else held)

    @cached_property
    def text(self) -> pl.Series:
        return self.load_text()

    @cached_property
    def spellings(self) -> Spellings:
        return self.coded or Spellings.of(self.text)

    def at(self, row: int) -> str:
        cell = self.coded.texts[self.coded.codes[row]] if self.coded else self.text[int(row)]
        return (cell or "").strip()

    def sample(self, size: int) -> list[str]:
        """About `size` cells, evenly spaced."""
        if self.coded:
            codes = self.coded.codes
            some = codes[:: len(codes) // size | 1].tolist()
            return list(map(self.coded.texts.__getitem__, some))
        return [cell or "" for cell in self.text.gather_every(len(self.text) // size | 1).to_list()]

    def alone(self) -> Cells:
        """Holding on to nothing else of its source, such as the rest of a batch."""
        return replace(self, load_text=Cells.of_text(self.text).load_text)

    def take(self, rows: NDArray[Any]) -> Cells:
        values = None if self.values is None else self.values[rows]
        numbers = None if self.stored_numbers is None else self.stored_numbers[rows]
        if self.coded:
            taken = Cells.of_spellings(self.coded.take(rows))
        else:
            taken = Cells(lambda: self.text.gather(rows))
        return Cells(taken.load_text, self.stored_as, values, taken.coded, numbers, self.exact_text)

    def blanked(self, blank: NDArray[Any]) -> Cells:
        def without(numbers: NDArray[Any] | None) -> NDArray[Any] | None:
            return None if numbers is None else np.where(blank, np.nan, numbers)

        def text() -> pl.Series:
            return pl.Series(np.where(blank, "", self.text.to_numpy()).tolist(), dtype=pl.String)

        values, numbers = without(self.values), without(self.stored_numbers)
        return Cells(text, self.stored_as, values, None, numbers, self.exact_text)


@dataclass(frozen=True, eq=False)
class JoinedFile:
    table: Table
    rows: NDArray[Any]  # its row for each of the joined table's; -1 where it has none
    names: Mapping[str, str]  # the columns that it added, each with the name that it has for it


@dataclass(frozen=True, eq=False)
class Table:
    source: str  # what messages call it
    cells: Mapping[str, Cells] = field(repr=False)
    row_numbers: NDArray[Any] = field(repr=False)  # from 1, among the source's data rows
    locate: Callable[[int], str] = "row {}".format  # from a row number to "line 7"
    notes: tuple[Note, ...] = ()
    origin: Literal["file", "frame", "array", "numeric array"] = "file"
    separator: str | None = None
    index_names: tuple[str, ...] = ()  # columns that label the rows, and so are no features
    derived_names: tuple[str, ...] = ()  # columns that the spec computed
    native: Any = field(default=None, repr=False)  # the data frame or array, if it was one
    doubt: str = ""  # a guess made in reading, which may be the cause of any mistake
    joined: tuple[JoinedFile, ...] = field(default=(), repr=False)
    _memory: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.cells)

    @cached_property
    def joined_names(self) -> frozenset[str]:
        return frozenset(name for file in self.joined for name in file.names)

    def place(self, row: int) -> str:
        return f"{self.locate(int(self.row_numbers[row]))} of {self.source}"

    def quote(self, name: str, row: int) -> str:
        """A cell and its place, for a message."""
        for file in self.joined:
            if name in file.names and file.rows[row] >= 0:
                return file.table.quote(file.names[name], int(file.rows[row]))
        return f"{shown(self.cells[name].at(row))} on {self.place(row)}"

    def take(self, rows: NDArray[Any]) -> Table:
        """These rows, which must be in ascending order."""
        if len(rows) == len(self):
            return self

        def subset() -> Table:
            cells = {name: column.take(rows) for name, column in self.cells.items()}
            joined = tuple(replace(file, rows=file.rows[rows]) for file in self.joined)
            return replace(self, cells=cells, row_numbers=self.row_numbers[rows], joined=joined)

        return self.remember(("rows", rows.tobytes()), subset)

    def remember(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        """Work out something about this table once, for typing and encoding to share."""
        if key not in self._memory:
            self._memory[key] = compute()
        remembered: _T = self._memory[key]
        return remembered


def stacked(batches: Sequence[Table]) -> Table:
    """One source's batches as one table."""
    if len(batches) == 1:
        return batches[0]

    def column(parts: list[Cells]) -> Cells:
        text = Cells.of_text(pl.concat([part.text for part in parts]))
        values = [part.values for part in parts if part.values is not None]
        if len(values) < len(parts):
            return replace(text, exact_text=parts[0].exact_text)
        return replace(text, stored_as=parts[0].stored_as, values=np.concatenate(values))

    cells = {name: column([it.cells[name] for it in batches]) for name in batches[0].names}
    numbers = np.concatenate([batch.row_numbers for batch in batches])
    return replace(batches[-1], cells=cells, row_numbers=numbers, locate="row {}".format)


@contextmanager
def admitting(doubt: str) -> Iterator[None]:
    """Adds a table's `doubt` to the cure of a mistake raised inside the block."""
    try:
        yield
    except VoteQLError as error:
        if not doubt:
            raise
        *others, last = error.diagnostics
        cure = "; ".join(filter(None, [last.help, doubt]))
        raise VoteQLError(*others, replace(last, help=cure)) from None


def shown(text: str, most: int = 40) -> str:
    """Text from a file, short and harmless enough for a terminal."""
    if not text:
        return "a blank"
    printable = "".join(letter if letter.isprintable() else " " for letter in text[:most])
    return f"`{printable}{'…' if len(text) > most else ''}`"
