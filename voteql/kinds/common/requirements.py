"""What a combiner or a clause may require of its models, with the cure where one falls short."""

from __future__ import annotations

from collections.abc import Sequence

from voteql.core.votes import Gives
from voteql.errors import mistake
from voteql.kinds.common.node import Node
from voteql.mistakes import Mistakes

_OFFERED: dict[str, tuple[Gives, ...]] = {
    "probabilities": ("probabilities",),
    "scores": ("probabilities", "shares", "margins"),
}


def require_output(who: str, need: str, members: Sequence[Node], otherwise: str = "") -> None:
    def check(member: Node) -> None:
        if member.gives in _OFFERED[need]:
            return
        name, origin = as_written(member), member.origin
        fix = f"write `calibrate({name})`"
        if origin:
            fix = f"write `{origin.with_option('probability', 'probability')}`"
            if member.span and origin.span.line != member.span.line:
                fix += f" on line {origin.span.line}"
        if member.gives == "labels":
            fix = "use a member that has them"
        cure = f"{fix}, or {otherwise}" if otherwise else fix
        raise mistake(f"{who} needs {need}, and `{name}` gives none", cure, member.span)

    Mistakes.each(check, members)


def refuse_rejecting(name: str, members: Sequence[Node]) -> None:
    def check(member: Node) -> None:
        if member.rejects:
            written = as_written(member)
            message = f"`{name}` needs an answer for every row, and `{written}` can reject"
            raise mistake(message, f"write `({written} else MODEL)`", member.span)

    Mistakes.each(check, members)


def require_one_interval(name: str, parts: Sequence[Node]) -> None:
    """Of models that share out the rows. Otherwise a batch's bounds would depend on its rows."""
    if len({part.interval_level for part in parts}) > 1:
        bounded = next(part for part in parts if part.interval_level)
        message = f"the models of `{name}` need the same `interval`, or none"
        raise mistake(message, "give it to each, or once to the whole in parentheses", bounded.span)


def as_written(member: Node) -> str:
    """A sweep's members share this text, so a mistake in them all is reported once."""
    from voteql.language.parser import one_line  # opening a model file needs no parser

    return one_line(member.span.text) if member.span and member.origin else member.text
