"""A rule's voters and least sure rows, as the tables that the terminal and the report share."""

import math
from typing import NamedTuple

from voteql.errors import counted
from voteql.evaluation.findings import ModelFindings
from voteql.evaluation.voters import VoterFindings
from voteql.report.numbers import amount

_AT_EACH_END = 5
_MOST_ROWS = 10


class TitledTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]  # each starts with a name


def shows_voters(model: ModelFindings) -> bool:
    """For each rule that learnt of them; or else once, if the leaderboard has not scored them."""
    outcomes = model.evidence.evaluation.outcomes
    if any(each.figures for each in outcomes):
        return bool(model.outcome.figures)
    first = next((each for each in outcomes if each.reads_votes), None)
    return model.outcome is first and not (model.members and model.evidence.labelled)


def voter_tables(model: ModelFindings, scale: int = 1) -> list[TitledTable]:
    """`scale` times the rows that suit a terminal."""
    if not shows_voters(model) or (found := model.voters) is None:
        return []
    tables = [_voters(found, _AT_EACH_END * scale)]
    if found.least_sure:
        tables.append(_least_sure(model, found, _MOST_ROWS * scale))
    return tables


def _voters(found: VoterFindings, at_each_end: int) -> TitledTable:
    voters, first = list(found.by_voter.items()), found.figure_names[0]
    title = f"{counted(len(voters), 'voter')}, by {first}"
    if len(voters) > 2 * at_each_end:
        title += f": the top and bottom {at_each_end}; --json has all"
        voters = voters[:at_each_end] + voters[-at_each_end:]
    rows = [[name, *map(figure, own.values())] for name, own in voters]
    return TitledTable(title, ["voter", *found.figure_names], rows)


def _least_sure(model: ModelFindings, found: VoterFindings, most: int) -> TitledTable:
    classifies = model.evidence.classifies
    header = [model.evidence.evaluation.schema.id or "row", "answer"]
    rows = []
    for each in found.least_sure[:most]:
        answer = each.prediction if isinstance(each.prediction, str) else figure(each.prediction)
        doubt = figure(each.confidence if classifies else each.spread)
        rows.append([each.id or str(each.row), answer, doubt, figure(each.votes)])
    header += ["confidence" if classifies else "spread", "votes"]
    return TitledTable("To check again, least sure first", header, rows)


def figure(value: float | None) -> str:
    if value is None or not math.isfinite(value):
        return "–"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.3f}" if 0.001 <= abs(value) < 10 or not value else amount(value)
