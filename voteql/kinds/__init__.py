"""One file for each kind of model: its node, its jobs, its fitted class and its stored format.

An ensemble's answers are made from its members' answers, never from a fitted ensemble. So every
ensemble shares its members' work, and the cache need hold only outputs. A node's jobs and its
fitted class call the same functions, so that both give one answer.
"""

import importlib
import pkgutil
from functools import cache

from voteql.plugin.formats import Format


@cache
def formats() -> tuple[Format, ...]:
    """The `FORMATS` of every file here."""
    names = [found.name for found in pkgutil.walk_packages(__path__, f"{__name__}.")]
    modules = map(importlib.import_module, names)
    return tuple(format for module in modules for format in getattr(module, "FORMATS", ()))
