"""What `Model.parts` gives: a model's stored parts, by the names that its file has for them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Part:
    """One stored object. Each of its `fields` is also an attribute, and may hold other parts."""

    format: str
    fields: Mapping[str, Any]

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["fields"][name]
        except KeyError:
            raise AttributeError(f"this part has no field `{name}`") from None

    def __repr__(self) -> str:
        return f"<Part {self.format}: {', '.join(self.fields)}>"

    def walk(self) -> Iterator[Part]:
        """This part and then all within it, depth first. One that is shared comes once."""
        seen: set[Part] = set()
        waiting: list[Any] = [self]
        while waiting:
            value = waiting.pop()
            if isinstance(value, Part) and value not in seen:
                seen.add(value)
                yield value
                waiting.append(value.fields)
            elif isinstance(value, Mapping):
                waiting.extend(reversed(list(value.values())))
            elif isinstance(value, tuple):
                waiting.extend(reversed(value))
