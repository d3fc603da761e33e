"""`column`: a voter whose answers are already in the table."""

from voteql.plugin import (
    Option,
    Voter,
    options,
)

COLUMN = Voter(
    name="column",
    summary="answers that are already in the table; a blank is an abstention",
    options=(Option("name", options.LABEL, options.REQUIRED, "the column that holds them"),),
    positional="name",
)
