"""What a combiner asks of its members, and how they must be written."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from voteql.errors import mistake
from voteql.kinds.common.aggregator import Reading
from voteql.kinds.common.context import Context
from voteql.kinds.common.node import Node
from voteql.kinds.common.requirements import as_written, refuse_rejecting, require_output
from voteql.kinds.common.single_fit import SingleFitNode
from voteql.language import syntax
from voteql.language.parser import one_line
from voteql.mistakes import Mistakes
from voteql.notes import Note
from voteql.plugin import definitions, options


def check_form(call: syntax.Call, definition: Any) -> None:
    name = call.name.text
    if isinstance(definition, definitions.Router):
        tests = [branch.test is not None for branch in call.branches]
        if call.members or len(tests) < 2 or tests != [True] * (len(tests) - 1) + [False]:
            cure = f"write `{name}(when CONDITION then MODEL, …, else MODEL)`"
            raise mistake(f"`{name}` needs `when` branches, then one `else`", cure, call.span)
    elif call.branches:
        cure = "use `route`; a member with an `else` clause needs parentheses"
        raise mistake(f"`{name}` takes no `when` or `else` branch", cure, call.branches[0].span)
    elif not call.members:
        raise mistake(f"`{name}` has no members", f"write `{name}(MODEL, …)`", call.span)
    single = isinstance(definition, definitions.Generator) or getattr(definition, "single", False)
    if single and len(call.members) > 1:
        cure = "combine them first, as in `soft(a, b)`; options are written `name=value`"
        message = f"`{name}` takes one member, and has {len(call.members)}"
        raise mistake(message, cure, call.members[1].span)
    if isinstance(definition, definitions.Stacker) and not call.meta:
        cure = f"write `{name}(a, b -> lr)`"
        raise mistake(f"`{name}` needs a model to combine its members", cure, call.span)
    if call.meta and not isinstance(definition, definitions.Stacker):
        raise mistake(f"`{name}` takes no `->`", "use `stack`, or a comma", call.meta.span)


def refuse_bare_options(call: syntax.Call, declared: Sequence[options.Option]) -> None:
    """Among members, a flag alone would be read as a learner's name."""
    flags = {option.name for option in declared if option.kind is options.FLAG}
    for member in call.members[1:]:
        if isinstance(member, syntax.Name) and (name := member.span.text) in flags:
            raise mistake(
                f"`{name}` is an option, and needs a value", f"write `{name}=true`", member.span
            )


def reading(context: Context, rule: Any, members: Sequence[Node], chosen: bool = True) -> Reading:
    """What the rule takes from each member's decision. Values count as scores.

    A rule is `chosen` if the user could name another in its place.
    """
    if context.task == "regression":
        return "scores"
    if rule.reads == "labels":
        return "labels"
    if rule.reads == "either":
        return "scores" if all(each.gives == "probabilities" for each in members) else "ballots"
    voting = isinstance(rule, definitions.Rule) and chosen
    require_output(f"`{rule.name}`", rule.reads, members, "vote with `hard`" if voting else "")
    return "scores"


def refuse_unfitted(name: str, models: Sequence[Node]) -> None:
    for model in models:
        if not model.learns:
            message = (
                f"`{name}` fits the model after `->`, and `{as_written(model)}` learns nothing"
            )
            raise mistake(message, "use a learner, such as `lr`", model.span)


def check_each(context: Context, definition: Any, members: Sequence[Node]) -> None:
    """The checks that one member's mistake must not hide in the others."""
    mistakes = Mistakes()
    with mistakes.noted():
        if isinstance(definition, definitions.TrainedRule | definitions.Stacker):
            refuse_rejecting(definition.name, members)
    with mistakes.noted():
        if isinstance(definition, definitions.Rule | definitions.TrainedRule):
            reading(context, definition, members)
    mistakes.raise_any()


def note_repeats(context: Context, members: Sequence[Node], cure: str = "keep one") -> None:
    first: dict[str, Node] = {}
    for member in members:
        if member.key in first:
            note = f"`{first[member.key].text}` and `{member.text}` are the same model; {cure}"
            seeded = (
                isinstance(member, SingleFitNode)
                and options.SEED in member.config.definition.options
            )
            if seeded and member.origin:
                varied = one_line(member.origin.with_option("seed", "seed={1,2}"))
                note += f". To vary a random learner, write `{varied}`"
            context.notes.append(
                Note("repeated model", f"{first[member.key].text}, {member.text}", note)
            )
        first.setdefault(member.key, member)
