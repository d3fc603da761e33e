"""Flattens a payload into parts."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voteql.errors import mistake
from voteql.modelfile import bounds, buffers
from voteql.modelfile.bounds import Extent
from voteql.plugin.formats import Format
from voteql.stored import require

_SMALL_INT = 2**63
_FINISHED = object()


@dataclass
class _OpenPart:
    """A part whose items are still being packed."""

    owner: object
    fields: list[Any]
    items: Iterator[object]
    extents: list[Extent] = field(default_factory=list)


class Packed:
    """The contents of payload.json and arrays.bin, and the names of the formats they need."""

    def __init__(self, payload: object, formats: Sequence[Format]) -> None:
        self.parts: list[list[Any]] = []
        self.buffers: list[NDArray[np.uint8]] = []
        self.format_names: set[str] = set()
        self._formats = {format.type: format for format in formats}
        # Holds each object too, so that no temporary's id is used again.
        self._packed: dict[object, tuple[list[int], Extent, object]] = {}
        self.root, self.extent = self._pack(payload)

    def _pack(self, payload: object) -> tuple[Any, Extent]:
        # A stack of our own, because deep ensembles would pass Python's recursion limit.
        top = _OpenPart(None, [], iter([payload]))
        stack = [top]
        while not top.fields:
            part = stack[-1]
            item = next(part.items, _FINISHED)
            if item is _FINISHED:
                stack.pop()
                value, extent = self._add(part.owner, part.fields, bounds.enclosing(part.extents))
            elif packed := self._pack_leaf(item):
                value, extent = packed
            else:
                require(
                    len(stack) <= bounds.DEPTH,
                    f"it contains itself, or is nested more than {bounds.DEPTH:,} deep",
                )
                fields, items = self._open(item)
                stack.append(_OpenPart(item, fields, iter(items)))
                continue
            stack[-1].fields.append(value)
            stack[-1].extents.append(extent)
        return top.fields[0], top.extents[0]

    def _pack_leaf(self, item: Any) -> tuple[Any, Extent] | None:
        """The value for an item that has no items of its own, or that is packed already."""
        kind = type(item)
        if (
            item is None
            or kind is bool
            or (kind is int and abs(item) < _SMALL_INT)
            or (kind is float and math.isfinite(item))
            or (kind is str and len(item) <= bounds.INLINE_CHARACTERS)
        ):
            return item, bounds.leaf()
        if known := self._packed.get(_identity(item)):
            return known[:2]
        if kind is int:
            return self._add(item, ["int", hex(item)], bounds.leaf(item.bit_length() // 8))
        if kind is float:
            return self._add(item, ["float", repr(item)], bounds.leaf())
        if kind is str:
            return self._add(item, ["text", item], bounds.leaf(len(item)))
        if kind is bytes:
            self.buffers.append(np.frombuffer(item, np.uint8))
            return self._add(item, ["bytes", len(item)], bounds.leaf(len(item)))
        if kind in (np.ndarray, np.memmap) or isinstance(item, np.generic):
            array = np.asarray(item)
            dtype, order, buffer = buffers.describe(array)
            self.buffers.append(buffer)
            is_array = isinstance(item, np.ndarray)
            fields = ["array", dtype, array.shape, order] if is_array else ["scalar", dtype]
            return self._add(item, fields, buffers.extent(array.shape, array.itemsize))
        return None

    def _open(self, item: Any) -> tuple[list[Any], Iterable[object]]:
        """The first fields of an item's part, and the items that follow them."""
        kind = type(item)
        if kind in (list, tuple):
            return [kind.__name__], item
        if kind is dict:
            return ["dict"], chain.from_iterable(item.items())
        if format := self._formats.get(kind):
            self.format_names.add(format.name)
            return ["object", format.name], [format.dump(item)]
        if kind.__module__.startswith("sklearn.") and hasattr(item, "get_params"):
            from voteql.modelfile.scikit_learn.skops_parts import dump_estimator

            schema, files = dump_estimator(item)
            return ["estimator", schema], files
        raise mistake(
            f"cannot save the model: `{kind.__module__}.{kind.__qualname__}` has no format",
            "its plugin must return a Format for that class from the `voteql_formats` hook",
        )

    def _add(self, item: object, fields: list[Any], extent: Extent) -> tuple[list[int], Extent]:
        reference = [len(self.parts)]
        self.parts.append(fields)
        self._packed[_identity(item)] = (reference, extent, item)
        return reference, extent


def _identity(item: object) -> object:
    """Equal text is one object, so that the file does not depend on what Python has interned."""
    return (type(item), item) if type(item) in (str, bytes) else id(item)
