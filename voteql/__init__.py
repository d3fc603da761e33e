"""VoteQL: a query language for machine-learning ensembles."""

import importlib
import time
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"
IMPORTED_AT = time.time()  # a source file changed since then may not be the code that is running

if TYPE_CHECKING:
    from voteql.api.combine import combine
    from voteql.api.estimators import VoteQLClassifier, VoteQLRegressor
    from voteql.api.model import Model, fit, load
    from voteql.api.run import check, explain, run
    from voteql.core.decision import Decision
    from voteql.errors import DriftWarning, RunError, VoteQLError
    from voteql.reasons import Reasons
    from voteql.report.results import Results

__all__ = [
    "Decision", "DriftWarning", "Model", "Reasons", "Results", "RunError", "VoteQLClassifier",
    "VoteQLError", "VoteQLRegressor", "check", "combine", "explain", "fit", "load", "run",
]  # fmt: skip

# Imported on first use, so that `voteql --help` and a syntax error wait for no large library.
_HOMES = {
    "api.combine": ("combine",),
    "api.estimators": ("VoteQLClassifier", "VoteQLRegressor"),
    "api.model": ("Model", "fit", "load"),
    "api.run": ("check", "explain", "run"),
    "core.decision": ("Decision",),
    "errors": ("DriftWarning", "RunError", "VoteQLError"),
    "reasons": ("Reasons",),
    "report.results": ("Results",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"voteql.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'voteql' has no attribute {name!r}")


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext voteql` calls."""
    from voteql.editor.notebook import VoteQLMagics

    shell.register_magics(VoteQLMagics)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
