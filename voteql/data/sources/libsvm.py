"""A libsvm (SVMlight) file as a table: `x1`, `x2` and so on by index, and the label `y`."""

from __future__ import annotations

import io
import re
from collections.abc import Collection

import numpy as np
from sklearn.datasets import load_svmlight_file

from voteql.data.sources.typed_cells import numpy_cells
from voteql.data.table import Table
from voteql.errors import mistake

_MOST_CELLS = 2**28


def read_libsvm(content: bytes, source: str, expected: Collection[str]) -> Table:
    """An `expected` column that no row mentions is zero throughout, like any value left out."""
    try:
        X, y, queries = load_svmlight_file(io.BytesIO(content), zero_based=True, query_id=True)
    except (ValueError, OverflowError) as error:
        raise mistake(
            f"{source} is not a valid libsvm file: {error}",
            "write each row as one label, then `index:value` pairs in rising order",
        ) from None
    wanted = [int(name[1:]) for name in expected if re.fullmatch(r"x[0-9]{1,9}", name)]
    used = np.union1d(X.indices, np.array(wanted, dtype=np.intp))
    if len(y) * len(used) > _MOST_CELLS:
        raise mistake(
            f"{source} has {len(y):,} rows and {len(used):,} columns, which is more than "
            f"{_MOST_CELLS:,} cells with its zeros written out",
            "keep fewer columns or rows",
        )
    dense = np.zeros((len(used), len(y)))
    dense[np.searchsorted(used, X.indices), X.tocoo().row] = X.data
    cells = {f"x{index}": numpy_cells(column) for index, column in zip(used, dense, strict=True)}
    if len(queries) == len(y):
        cells = {"qid": numpy_cells(queries), **cells}
    cells["y"] = numpy_cells(y.astype(np.int64) if (y == y.round()).all() else y)
    index_names = ("qid",) if "qid" in cells else ()
    return Table(source, cells, np.arange(1, len(y) + 1), index_names=index_names)
