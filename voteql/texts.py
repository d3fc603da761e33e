"""Free text, which stays beside `X`: a cell of `X` holds only its text's fingerprint."""

from __future__ import annotations

import hashlib
import math
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from voteql.core.votes import Array
from voteql.threads import waiting_for

Result = TypeVar("Result")


def fingerprint(text: str) -> float:
    """A number that depends only on the text, as a tie's draw and a cache's key must."""
    if not text:
        return math.nan
    digest = hashlib.blake2s(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return float(int.from_bytes(digest) >> 11)  # the 53 bits that a float holds exactly


class Texts:
    """The distinct texts of one column of a table, held-out rows included.

    A step may prepare each of them alone, but must learn only from those of its training cells.
    """

    def __init__(self, distinct: list[str], cells: Array, made_up: bool = False) -> None:
        self.distinct = distinct  # ends with the empty text, which stands for a blank
        self.cells = cells  # the fingerprint of each, rising
        self.made_up = made_up  # by a model file, which expects the same answers on any machine
        self._memory: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    @staticmethod
    def of(texts: Iterable[str], made_up: bool = False) -> Texts:
        by_cell = {fingerprint(text): text for text in texts if text}
        cells = sorted(by_cell)
        return Texts([*map(by_cell.__getitem__, cells), ""], np.array([*cells, np.nan]), made_up)

    def positions(self, cells: Array) -> Array:
        """Where in `distinct` the text of each cell of `X` is. Any other number is a blank."""
        at = np.searchsorted(self.cells, cells)
        return np.where(self.cells[at] == cells, at, len(self.cells) - 1)

    def read(self, cells: Array) -> list[str]:
        return [self.distinct[at] for at in self.positions(cells).tolist()]

    def remember(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Work something out once, for every fold and member of the run."""
        with waiting_for(self._locks.setdefault(key, threading.Lock())):
            if key not in self._memory:
                self._memory[key] = compute()
        remembered: Result = self._memory[key]
        return remembered

    def __reduce__(self) -> tuple[Any, ...]:
        return Texts, (self.distinct, self.cells, self.made_up)


TextsByColumn = Mapping[str, Texts]
