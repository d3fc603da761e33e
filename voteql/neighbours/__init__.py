"""Exact nearest neighbours.

Equal distances are ordered by row number, so the answer for a smaller `k` is a prefix of that for
a larger one, and no answer depends on the other queries. Importing this does not import numba.
"""

from voteql.neighbours.index import NeighbourIndex
from voteql.neighbours.pairwise import nearest_pairwise

__all__ = ["NeighbourIndex", "nearest_pairwise"]
