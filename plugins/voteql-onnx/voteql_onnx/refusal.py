"""What has no translation, in the words that a spec has for it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

from voteql import VoteQLError
from voteql.plugin import Part, mistake

_Translator = TypeVar("_Translator")
_CURE = "fit a model without it, or serve this one from Python"
_NAMES = {"nearest_rows": "knn"}


def refusal(what: str, cure: str = _CURE) -> VoteQLError:
    return mistake(f"{what} cannot be exported to ONNX", cure)


def translator_of(part: object, translators: Mapping[str, _Translator]) -> _Translator:
    if not isinstance(part, Part):
        raise refusal(f"`{type(part).__name__}`")
    if part.format in translators:
        return translators[part.format]
    if "estimator" in part.fields:
        raise refusal(f"the estimator `{type(part.estimator).__name__}`")
    raise refusal(f"`{_NAMES.get(part.format, part.format)}`")
