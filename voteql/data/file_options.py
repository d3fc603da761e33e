"""What a file cannot say about itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class FileOptions:
    sheet: str | int | None = None
    encoding: str | None = None
    header: bool = True
    join: Any = None  # tables whose columns are added by id; one, or none, becomes a tuple

    def __post_init__(self) -> None:
        several = isinstance(self.join, list | tuple | Iterator)
        sources = tuple(self.join) if several else () if self.join is None else (self.join,)
        object.__setattr__(self, "join", sources)


DEFAULT_OPTIONS = FileOptions()
