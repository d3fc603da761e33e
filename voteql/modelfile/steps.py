"""Checks on the built-in steps' stored fields, made before any of them sizes an array."""

from dataclasses import replace
from typing import Any

import numpy as np

from voteql import limits
from voteql.fitted.formats import Check, checked_fields, floats, positions, tuple_of, whole
from voteql.plugin.formats import Format

_MOST_INDICATORS = 1_000


def _is_coder(pair: Any) -> bool:
    match pair:
        case (int(), coder):
            return hasattr(coder, "width") and hasattr(coder, "fill")
    return False


def _are_coders(pairs: Any) -> bool:
    return bool(tuple_of(_is_coder)(pairs)) and positions(np.array([at for at, _ in pairs], int))


_FIELDS: dict[str, dict[str, Check]] = {
    "filled": {"fills": floats(1)},
    "rescaled": {"shift": floats(1), "scale": floats(1)},
    "ranked": {"columns": positions, "quantiles": floats(2)},
    "projected": {"centre": floats(1), "axes": lambda axes: floats(2)(axes) and axes.size},
    "picked": {"columns": positions},
    "encoded": {"numbers": positions, "coders": _are_coders},
    "indicators": {"codes": lambda codes: positions(codes) and len(codes) <= _MOST_INDICATORS},
    "level_means": {
        "means": lambda means: floats(2)(means) and means.size and len(means) <= limits.CLASSES
    },
    "calendar": {"width": whole(4, 5)},
}


def checked(format: Format) -> Format:
    """The format itself, unless it is a built-in step's."""
    if format.name not in _FIELDS:
        return format
    fields = _FIELDS[format.name]
    return replace(format, load=lambda state: format.load(checked_fields(state, fields)))
