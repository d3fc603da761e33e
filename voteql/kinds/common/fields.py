"""A dataclass's children are found in its fields, so that no kind can forget to list one."""

import dataclasses
from typing import Any, TypeVar

Child = TypeVar("Child")


def held_by(owner: Any, kind: type[Child]) -> tuple[Child, ...]:
    """The values of that type in the fields that compare, alone or in tuples, in order."""
    found: list[Child] = []
    for field in dataclasses.fields(owner):
        if field.compare:
            value = getattr(owner, field.name)
            items = value if isinstance(value, tuple) else (value,)
            found += [item for item in items if isinstance(item, kind)]
    return tuple(found)
