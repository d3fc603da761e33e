"""Dataclasses that a model file holds, and the one way in which they are checked when read."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from functools import cache
from types import UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin, get_type_hints

import numpy as np

# A flag is no number here, though Python says that it is.
_SCALARS = {int: (int, np.integer), float: (float, int, np.floating)}


class Stored:
    """A base for frozen dataclasses whose fields may come from a stranger's file.

    Each field is held to its annotation, and then `check` sees them all. Files hold the fields'
    names, so those never change; a field added later needs a default, which older files get.
    A field with `compare=False` is not stored.
    """

    def check(self) -> None:
        """Raise ValueError for whatever is wrong that the annotations cannot say."""

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _annotations(type(self))}  # type: ignore[arg-type]

    @classmethod
    def restored(cls, state: object) -> Self:
        annotations = _annotations(cls)  # type: ignore[arg-type]
        if type(state) is not dict or not state.keys() <= annotations.keys():
            raise ValueError("it has the wrong fields")
        fields = {}
        for name, value in state.items():
            try:
                fields[name] = _as(annotations[name], value)
            except ValueError as problem:
                raise ValueError(f"`{name}` is invalid") from problem
        try:
            restored = cls(**fields)
        except TypeError:
            raise ValueError("it has the wrong fields") from None
        restored.check()
        return restored


@cache
def _annotations(cls: Any) -> dict[str, Any]:
    hints = get_type_hints(cls)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.compare}


def _as(annotation: Any, value: Any) -> Any:
    """`value`, if it is of that type. JSON's lists become tuples, and its objects `Stored` ones."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Any:
        return value
    if origin in (Union, UnionType):
        return _as_one_of(arguments, value)
    if origin is tuple and type(value) in (tuple, list):
        kinds = [arguments[0]] * len(value) if arguments[-1] is ... else arguments
        return tuple(_as(kind, item) for kind, item in zip(kinds, value, strict=True))
    if origin in (dict, Mapping) and type(value) is dict:
        return {_as(arguments[0], key): _as(arguments[1], item) for key, item in value.items()}
    if origin is Literal:
        require(type(value) is str and value in arguments, "it is none of the known words")
    elif type(value) is dict and issubclass(origin, Stored):
        return origin.restored(value)
    elif origin in _SCALARS:
        require(isinstance(value, _SCALARS[origin]) and type(value) is not bool, "it is no number")
    elif hasattr(origin, "__value__"):  # an alias made by a `type` statement, as numpy's may be
        return _as(origin.__value__, value)
    else:
        require(isinstance(value, origin), "it is of another type")
    return value


def _as_one_of(annotations: tuple[Any, ...], value: Any) -> Any:
    for annotation in annotations[:-1]:
        try:
            return _as(annotation, value)
        except ValueError:
            continue
    return _as(annotations[-1], value)


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def is_array(value: Any, *shape: int | None, kinds: str = "f", finite: bool = True) -> bool:
    """Whether it is an array of that shape, where None is any length, and of numpy's `kinds`."""
    return (
        isinstance(value, np.ndarray)
        and value.dtype.kind in kinds
        and value.ndim == len(shape)
        and all(wanted in (None, length) for wanted, length in zip(shape, value.shape, strict=True))
        and (not finite or bool(np.isfinite(value).all()))
    )


def are_positions(value: Any) -> bool:
    """Whether it lists distinct positions, so that picking them never makes a table wider."""
    return (
        is_array(value, None, kinds="i")
        and len(set(value.tolist())) == len(value)
        and bool(value.min(initial=0) >= 0)
    )
