"""The user's own columns, untouched, for an estimator that prepares them itself."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np

from voteql.core.votes import Array

Container = Literal["pandas", "polars", "numpy"]


@dataclass(frozen=True, eq=False)
class OwnColumn:
    """Some cells of a pandas or Polars series, or of an array. Indexing it copies no cell."""

    source: Any
    positions: Array

    @staticmethod
    def of(cells: Array) -> OwnColumn:
        return OwnColumn(cells, np.arange(len(cells)))

    def __getitem__(self, rows: Array) -> OwnColumn:
        return OwnColumn(self.source, self.positions[rows])

    def cells(self, container: Container) -> Any:
        source = self.source
        taken = source.array[self.positions] if hasattr(source, "iloc") else source[self.positions]
        if container == container_of(source):
            return taken
        cells = np.asarray(taken)
        return cells.tolist() if container == "polars" and cells.dtype == object else cells


def container_of(native: Any) -> Container:
    """What an estimator gets from that source. From a file, it is what its author would have."""
    library = type(native).__module__.partition(".")[0]
    if library in ("pandas", "polars", "numpy"):
        return library  # type: ignore[return-value]
    return "pandas" if find_spec("pandas") else "polars"


def assembled(columns: Mapping[str, OwnColumn], rows: Array, container: Container) -> Any:
    cells = {name: column[rows].cells(container) for name, column in columns.items()}
    if container == "numpy":
        return np.column_stack(list(cells.values()))
    if container == "polars":
        import polars

        return polars.DataFrame(cells, strict=False)
    import pandas

    return pandas.DataFrame(cells)
