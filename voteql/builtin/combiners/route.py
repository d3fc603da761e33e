"""The two definitions that read the table's own values: `route` and `column`."""

import numpy as np

from voteql.plugin import Array, Option, Router, Voter, options


def _first_match(matches: Array) -> Array:
    return np.where(matches.any(axis=0), matches.argmax(axis=0), len(matches))


ROUTE = Router(
    name="route",
    summary="the first `when` that holds picks the model, fitted on the rows that reach it",
    choose=_first_match,
)
COLUMN = Voter(
    name="column",
    summary="answers that are already in the table; a blank is an abstention",
    options=(Option("name", options.LABEL, options.REQUIRED, "the column that holds them"),),
    positional="name",
)
