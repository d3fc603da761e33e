"""How a plugin's fitted objects get into a model file."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from voteql.stored import Stored


@dataclasses.dataclass(frozen=True)
class Format:
    """Stores objects of one class under a name that must never change.

    `dump` returns plain data: None, numbers, text, bytes, arrays, lists, tuples, dicts,
    scikit-learn estimators, and objects that have a format of their own. `load` may be given a
    stranger's data: it must run none of it, and raise ValueError if it is unsound.
    """

    name: str
    type: type
    dump: Callable[[Any], Any]
    load: Callable[[Any], Any]

    @staticmethod
    def of(name: str, cls: Any) -> Format:
        """The format of a dataclass: its fields, which are checked if it is a `Stored`."""
        if issubclass(cls, Stored):
            return Format(name, cls, cls.state, cls.restored)
        fields = [field.name for field in dataclasses.fields(cls)]
        return Format(
            name,
            cls,
            lambda instance: {field: getattr(instance, field) for field in fields},
            lambda state: cls(**state),
        )
