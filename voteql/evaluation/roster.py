"""The rows of the leaderboard, each under a name of its own; and notes under those names."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from voteql.engine.calls import JobResult
from voteql.evaluation.record import Role
from voteql.kinds.common.node import Node
from voteql.notes import Note, texts
from voteql.plan.draft import Plan

_MOST_NOTES = 20
_ROUTINE_TOPICS = ("best round",)  # these report on a sound fit, so they crowd out no warning


@dataclass(frozen=True, eq=False)
class Listing:
    node: Node
    name: str
    role: Role


def roster(plan: Plan, with_baseline: bool, with_rivals: bool = False) -> list[Listing]:
    known = {node.key for node in plan.ensembles}

    def members_of(node: Node) -> Iterator[Node]:
        for member in node.compared_with:
            if member.key not in known:
                known.add(member.key)
                yield member
                yield from members_of(member)

    members = [member for node in plan.ensembles for member in members_of(node)]
    for rival in (it for node in plan.ensembles for it in node.rivals) if with_rivals else ():
        if rival.key not in known:
            known.add(rival.key)
            members.append(rival)
    namesakes = Counter(node.text for node in (*plan.ensembles, *members))
    wanted: list[tuple[Node, str, Role]] = [(n, n.text, "ensemble") for n in plan.ensembles]
    for member in members:
        steps = member.piped if namesakes[member.text] > 1 else ""
        wanted.append((member, steps + member.text, "member"))
    if with_baseline:
        wanted.append((plan.baseline, plan.baseline.text, "baseline"))
    listings: dict[str, Listing] = {}
    for node, name, role in wanted:
        numbered = (f"{name} ({copy})" for copy in itertools.count(2))
        name = next(each for each in itertools.chain([name], numbered) if each not in listings)
        listings[name] = Listing(node, name, role)
    return list(listings.values())


def notes_on(models: Iterable[Node], results: Iterable[JobResult]) -> list[str]:
    """What the jobs noted, each under its model's name."""
    parts = {part.key: part for model in reversed(list(models)) for part in model.walk()}
    notes, routine = [], []
    for each in sorted({note for done in results for note in done.notes}):
        part = parts.get(each.subject)
        name = f"`{part.text}`" if part and part.text else "a model"
        note = Note(each.topic, name, f"{name} {each.text}")
        if each.topic not in _ROUTINE_TOPICS:
            notes.append(note)
        elif part and part.origin:  # the user wrote it, and not a recipe
            routine.append(note)
    return [*sorted(texts(notes)), *sorted(texts(routine))][:_MOST_NOTES]
