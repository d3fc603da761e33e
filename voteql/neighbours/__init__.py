"""Exact nearest neighbours.

Equal distances are ordered by row number, so the answer for a smaller `k` is a prefix of that for
a larger one, and no answer depends on the other queries. Importing this does not import numba.
"""

from voteql.neighbours.index import Index
from voteql.neighbours.pairwise import nearest_by

__all__ = ["Index", "nearest_by"]
