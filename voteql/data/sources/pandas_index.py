"""The row labels that pandas stores as columns, in Parquet files and Arrow tables."""

import json
import re
from collections.abc import Iterable

_UNNAMED = re.compile(r"__index_level_\d+__")


def index_and_columns(names: Iterable[str], metadata: str | bytes) -> tuple[list[str], list[str]]:
    """The named levels of the index, and the other columns.

    The index is stored last, where it would be taken for the target, so readers put it first.
    """
    index = json.loads(metadata or "{}").get("index_columns", ())
    named = [name for name in names if not _UNNAMED.fullmatch(name)]
    return [name for name in named if name in index], [name for name in named if name not in index]
