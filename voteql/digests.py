"""Names for values that are the same in every process, and differ whenever the values do."""

import dataclasses
import hashlib
from typing import Any

import numpy as np

_PLAIN = (str, int, float, bool, type(None))


def digest(*values: Any) -> str:
    return hashlib.sha256(_spelt(values).encode(errors="backslashreplace")).hexdigest()[:32]


def _spelt(value: Any) -> str:
    """Types count: 1, 1.0 and true are all different. An object with a `key` is spelt by it."""
    if type(value) in _PLAIN:
        return repr(value)
    if (key := getattr(value, "key", None)) is not None:
        return f"<{key}>"
    if isinstance(value, tuple | list):
        return f"({','.join(map(_spelt, value))})"
    if isinstance(value, dict):
        return f"{{{','.join(sorted(map(_spelt, value.items())))}}}"
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        content = hashlib.sha256(value.ravel("A").data).hexdigest()
        return f"[{value.dtype.str}{value.shape}{value.flags.fnc}{content}]"
    return spelt_by_fields(value)


def spelt_by_fields(value: Any) -> str:
    values = [
        getattr(value, field.name)
        for field in dataclasses.fields(value)
        if field.compare and not ("later" in field.metadata and getattr(value, field.name) is None)
    ]
    return getattr(value, "tag", type(value).__name__) + _spelt(values)


def later_field() -> Any:
    """A field that is spelt only where it is set, so that adding it moves no tie's draw."""
    return dataclasses.field(default=None, metadata={"later": True})


def salted(seed: int, salt: int | None) -> int:
    """A seed for member `salt` of whatever has `seed`."""
    if salt is None:
        return seed
    return int.from_bytes(hashlib.blake2s(b"%d %d" % (seed, salt), digest_size=4).digest())
