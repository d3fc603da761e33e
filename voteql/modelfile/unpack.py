"""Builds a payload from its parts, trusting none of them."""

from collections.abc import Sequence
from typing import Any

from voteql.modelfile import bounds, buffers
from voteql.modelfile.bounds import Extent
from voteql.modelfile.buffers import ArrayReader
from voteql.plugin.formats import Format
from voteql.stored import require


class UnknownFormatError(Exception):
    """A part needs a format that was not supplied. The argument is its name."""


def reason(failure: Exception) -> str:
    """A KeyError's text is only its key, and a MemoryError has none."""
    return repr(failure) if isinstance(failure, KeyError) or not str(failure) else str(failure)


def unpack(document: Any, reader: ArrayReader, formats: Sequence[Format], file_bytes: int) -> Any:
    parts = document["parts"]
    # First the arrays and the bounds, so that no format sees data that fails its checksum.
    leaves = [_read_leaf(part, reader) for part in parts]
    require(reader.bytes_left == 0, "some array data belongs to no array")
    _check_bounds(parts, leaves, document["root"], file_bytes)

    by_name = {format.name: format for format in formats}
    built: list[Any] = []
    for part, leaf in zip(parts, leaves, strict=True):
        if leaf:
            built.append(leaf[0])
        else:
            items = [_look_up(value, built) for value in _values(part)]
            built.append(_build(part, items, by_name))
    return _look_up(document["root"], built)


def _read_leaf(part: Any, reader: ArrayReader) -> tuple[Any, Extent] | None:
    match part:
        case ["array", str(dtype), list(shape), str(order)]:
            array = reader.read(dtype, shape, order)
            return array, buffers.extent(array.shape, array.itemsize)
        case ["scalar", str(dtype)]:
            array = reader.read(dtype, [], "C")
            return array[()], bounds.leaf(array.itemsize)
        case ["bytes", length]:
            return reader.read("|u1", [length], "C").tobytes(), bounds.leaf(length)
        case ["text", str(text)]:
            return text, bounds.leaf(len(text))
        case ["int", str(digits)]:
            number = int(digits, 16)
            return number, bounds.leaf(number.bit_length() // 8)
        case ["float", "inf" | "-inf" | "nan" as word]:
            return float(word), bounds.leaf()
    return None


def _values(part: Any) -> list[Any]:
    match part:
        case ["list" | "tuple" | "dict", *values] | ["estimator", dict(), *values]:
            return values
        case ["object", str(), value]:
            return [value]
    raise ValueError("a part is of no known kind")


def _check_bounds(
    parts: list[Any], leaves: list[tuple[Any, Extent] | None], root: Any, file_bytes: int
) -> None:
    extents: list[Extent] = []
    used: set[int] = set()

    def extent_of(value: Any) -> Extent:
        match value:
            case None | int() | float():
                return bounds.leaf()
            case str():
                require(len(value) <= bounds.INLINE_CHARACTERS, "long text is not a part")
                return bounds.leaf()
            case [int(number)] if 0 <= number < len(extents):
                used.add(number)
                return extents[number]
        raise ValueError("a part refers to one that is not there")

    for part, leaf in zip(parts, leaves, strict=True):
        extents.append(leaf[1] if leaf else bounds.enclosing(map(extent_of, _values(part))))
        bounds.check_unfolded(extents[-1].unfolded_bytes, file_bytes)
    extent_of(root)
    # Otherwise the root's bound would not cover them all.
    require(len(used) == len(parts), "a part belongs to nothing")


def _look_up(value: Any, built: list[Any]) -> Any:
    return built[value[0]] if type(value) is list else value


def _build(part: list[Any], items: list[Any], formats: dict[str, Format]) -> Any:
    match part[0]:
        case "list":
            return items
        case "tuple":
            return tuple(items)
        case "dict":
            require(len(items) % 2 == 0, "a key has no value")
            return dict(zip(items[::2], items[1::2], strict=True))
        case "estimator":
            from voteql.modelfile.scikit_learn.skops_parts import load_estimator

            return load_estimator(part[1], items)
    name = part[1]
    if name not in formats:
        raise UnknownFormatError(name)
    try:
        return formats[name].load(items[0])
    except Exception as failure:
        raise ValueError(f"its `{name}` part is unsound: {reason(failure)}") from failure
