"""How much a model file may ask of its reader. The writer keeps to the same bounds."""

from collections.abc import Iterable
from typing import NamedTuple

from voteql.stored import require

DEPTH = 1_000
INLINE_CHARACTERS = 64
_VALUE_BYTES = 64


class Extent(NamedTuple):
    """A value's nesting, and its bytes if everything it shares were copied.

    A format's `load` may copy what it is given, so sharing must not hide a value's size.
    """

    depth: int
    unfolded_bytes: int


def leaf(n_bytes: int = 0) -> Extent:
    return Extent(0, _VALUE_BYTES + n_bytes)


def enclosing(items: Iterable[Extent]) -> Extent:
    depth, n_bytes = 0, _VALUE_BYTES
    for item in items:
        depth = max(depth, item.depth)
        n_bytes += item.unfolded_bytes
    require(depth < DEPTH, f"it is nested more than {DEPTH:,} deep")
    return Extent(depth + 1, n_bytes)


def check_unpacked(n_bytes: int, file_bytes: int) -> None:
    """Allows for a file that someone has compressed with a zip program."""
    require(n_bytes <= 2**22 + 10 * file_bytes, "it unpacks to far more than its own size")


def check_unfolded(n_bytes: int, file_bytes: int) -> None:
    require(n_bytes <= 2**28 + 100 * file_bytes, "it describes far more data than it holds")
