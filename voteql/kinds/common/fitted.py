"""The members of a fitted model: walking them, naming them, and asking each for its answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from voteql.core.decision import Decision
from voteql.data.frame import Frame
from voteql.kinds.generator import Generated
from voteql.kinds.learner import Fitted, Piped, through
from voteql.kinds.stack import Averaged, Rejecting, Routed, Stacked, Voted, WithFallback
from voteql.plan.nodes import Node

Answerer = Callable[[Frame], Decision]


def parts_of(model: Fitted) -> tuple[Fitted, ...]:
    match model:
        case Piped() | Rejecting():
            return (model.model,)
        case WithFallback():
            return model.model, model.fallback
        case Averaged():
            return model.models
        case Stacked():
            return (*model.members, model.meta)
        case Voted() | Routed() | Generated():
            return model.members
    return ()


def walk(model: Fitted) -> Iterator[Fitted]:
    yield model
    for part in parts_of(model):
        yield from walk(part)


def answerers(model: Fitted) -> list[Answerer]:
    """The top-level members, looking through `reject` and `else`. A learner is its own member."""
    match model:
        case Rejecting():
            return answerers(model.model)
        case WithFallback():
            return [*answerers(model.model), model.fallback.decide]
        case Piped():
            return [partial(_after, model.transformers, it) for it in answerers(model.model)]
        case Generated():
            return [partial(model.member_decision, at) for at in range(len(model))]
        case Voted() | Stacked() | Routed():
            return [member.decide for member in model.members]
    return [model.decide]


def _after(transformers: tuple[Any, ...], answerer: Answerer, frame: Frame) -> Decision:
    return answerer(through(frame, transformers))


def member_names(node: Node, model: Fitted) -> list[str]:
    """A name for each of `answerers(model)`."""
    match model:
        case Rejecting():
            return member_names(node.parts[0], model.model)
        case WithFallback():
            return [*member_names(node.parts[0], model.model), node.parts[1].text]
        case Piped():
            return member_names(node, model.model)
        case Generated():
            name = node.text if node.opaque else node.parts[0].text
            return [f"{name} #{at + 1}" for at in range(len(model))]
        case Voted():
            return list(model.names)
        case Stacked() | Routed():
            return [part.text for part in node.parts[: len(model.members)]]
    return [node.text]


def outline(node: Node, model: Fitted) -> dict[str, Any]:
    """For a person to read: what the model kept, as a tree."""
    entry: dict[str, Any] = {"name": node.text}
    match model:
        case Piped() | Averaged():
            return outline(node, parts_of(model)[0])
        case Generated():
            return entry | {"size": len(model)}
        case Voted():
            by_name = {part.text: part for part in node.parts}
            kept = zip(model.names, model.members, model.vote.weights, strict=True)
            members = [{**outline(by_name[name], it), "weight": float(w)} for name, it, w in kept]
        case _:
            members = [outline(*pair) for pair in zip(node.parts, parts_of(model), strict=True)]
    return entry | {"members": members} if members else entry
