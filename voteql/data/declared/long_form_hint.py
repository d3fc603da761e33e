"""Noticing a table with a row for each vote, where the spec does not say `votes`."""

from __future__ import annotations

from itertools import permutations

import numpy as np

from voteql.core.votes import Array
from voteql.data.declared.mentions import in_spec
from voteql.data.roles import TARGET_NAMES, WILDCARD, Roles
from voteql.data.schema import find_name
from voteql.data.table import Table

_MOST_COLUMNS = 30
_FEWEST_ROWS = 6
_SAMPLE_ROWS = 20_000
_DISTINCT_PAIRS = 0.9  # some voters answer an item twice
_VOTER_WORDS = ("worker", "voter", "annotator", "rater", "judge", "labeler", "labeller", "model")


def long_form_hint(table: Table, roles: Roles) -> str | None:
    """A sentence, if the spec looks for voters in columns and two columns name items and voters."""
    by_voters = roles.voters and not (roles.votes or roles.reads_features)
    if not by_voters or not 3 <= len(table.names) <= _MOST_COLUMNS:
        return None
    named = {find_name(each.text, table.names) for each in roles.voters}
    everything = any(each.text == WILDCARD for each in roles.voters)
    # Several voters in columns of their own make a wide table, whatever else repeats in it.
    if len(named - {None}) > 1 or len(table) < _FEWEST_ROWS:
        return None
    if None in named and not everything and all(WILDCARD in it.text for it in roles.voters):
        return None
    sample = table.take(np.arange(min(len(table), _SAMPLE_ROWS)))
    others = [name for name in table.names if name not in named]
    codes = {name: sample.cells[name].spellings.codes.astype(np.int64) for name in others}
    sizes = {name: len(np.unique(column)) for name, column in codes.items()}
    repeating = [name for name in others if 1 < sizes[name] <= len(sample) * 2 / 3]
    pairs = [
        (item, voter)
        for item, voter in permutations(repeating, 2)
        if _names_voters(voter) or (sizes[item] >= sizes[voter] and not _names_voters(item))
        if _are_crossed(codes[item], codes[voter], sizes[item] * sizes[voter], _names_voters(voter))
    ]
    if not pairs:
        return None
    item, voter = max(pairs, key=lambda pair: _names_voters(pair[1]))
    rest = [name for name in table.names if name not in (item, voter)]
    label = min(rest, key=lambda name: (name not in named, name.casefold() not in TARGET_NAMES))
    setting = ", ".join(map(in_spec, (item, voter, label)))
    return (
        f"{table.source} seems to have a row for each vote, not for each item; if so, "
        f"write `votes {setting}`, and name the voters with `column[*]`"
    )


def _names_voters(name: str) -> bool:
    return any(word in name.casefold() for word in _VOTER_WORDS)


def _are_crossed(items: Array, voters: Array, possible: int, named_so: bool) -> bool:
    """Whether each pair occurs once. Two columns of many values do that by chance."""
    distinct = len(np.unique(items * (voters.max() + 1) + voters))
    if named_so:
        return distinct >= _DISTINCT_PAIRS * len(items)
    repeats_by_chance = len(items) ** 2 / (2 * possible)
    return distinct == len(items) and repeats_by_chance >= 3
