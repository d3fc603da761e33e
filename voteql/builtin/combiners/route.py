"""`route`: a model for each kind of row."""

import numpy as np

from voteql.plugin import (
    Array,
    Router,
)


def _first_match(matches: Array) -> Array:
    return np.where(matches.any(axis=0), matches.argmax(axis=0), len(matches))


ROUTE = Router(
    name="route",
    summary="the first `when` that holds picks the model, fitted on the rows that reach it",
    choose=_first_match,
)
