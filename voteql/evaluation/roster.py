"""The rows of the leaderboard, each under a name of its own; and notes under those names."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from voteql.engine.calls import Done
from voteql.evaluation.record import Role
from voteql.plan.draft import Plan
from voteql.plan.nodes import Node

_MOST_NOTES = 20


@dataclass(frozen=True, eq=False)
class Listing:
    node: Node
    name: str
    role: Role


def roster(plan: Plan, with_baseline: bool) -> list[Listing]:
    known = {node.key for node in plan.ensembles}

    def members_of(node: Node) -> Iterator[Node]:
        for member in node.listed:
            if member.key not in known:
                known.add(member.key)
                yield member
                yield from members_of(member)

    members = [member for node in plan.ensembles for member in members_of(node)]
    namesakes = Counter(node.text for node in (*plan.ensembles, *members))
    wanted: list[tuple[Node, str, Role]] = [(n, n.text, "ensemble") for n in plan.ensembles]
    wanted += [(n, n.piped * (namesakes[n.text] > 1) + n.text, "member") for n in members]
    wanted += [(plan.baseline, plan.baseline.text, "baseline")] * with_baseline
    listings: dict[str, Listing] = {}
    for node, name, role in wanted:
        numbered = (f"{name} ({copy})" for copy in itertools.count(2))
        name = next(each for each in itertools.chain([name], numbered) if each not in listings)
        listings[name] = Listing(node, name, role)
    return list(listings.values())


def notes_on(models: Iterable[Node], results: Iterable[Done]) -> list[str]:
    """What the jobs noted. Notes that differ only in their figures, fold by fold, are said once."""
    names = {part.key: part.text for model in reversed(list(models)) for part in model.walk()}
    notes: dict[tuple[str, str], str] = {}
    for key, text in sorted({note for done in results for note in done.notes}):
        subject = f"`{names[key]}`" if names.get(key) else "a model"
        notes.setdefault((subject, re.sub(r"[\d.]+|s\b", "", text)), f"{subject} {text}")
    return sorted(notes.values())[:_MOST_NOTES]
