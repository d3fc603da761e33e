"""What both models share: sums between the rows and the voters' tables, in time linear in votes.

A voter's table has a line for each answer that it can give, and a column for each state of a row.
"""

import numpy as np

from voteql.plugin import Array, HeldOut, SparseVotes


class Incidence:
    """Which line of which table each vote stands on."""

    def __init__(self, votes: SparseVotes, table_of_vote: Array, n_tables: int) -> None:
        """A vote whose table is -1 is passed over."""
        from scipy.sparse import csr_array

        kept = table_of_vote >= 0
        lines = table_of_vote[kept] * votes.n_classes + votes.values[kept]
        starts = np.searchsorted(votes.rows[kept], np.arange(votes.n_rows + 1))
        self._lines = n_tables, votes.n_classes
        shape = votes.n_rows, n_tables * votes.n_classes
        self._matrix = csr_array((np.ones(len(lines)), lines, starts), shape=shape)

    def by_table(self, by_row: Array) -> Array:
        """(tables, answers, states): the sum over the rows that got each answer."""
        return np.asarray(self._matrix.T @ by_row).reshape(*self._lines, by_row.shape[1])

    def by_row(self, tables: Array) -> Array:
        """(rows, states): the sum over each row's votes. Each state's are adjacent, for speed."""
        return np.asfortranarray(self._matrix @ tables.reshape(-1, tables.shape[2]))


def row_weights(held: HeldOut, votes: SparseVotes) -> Array:
    """(rows, 1). A row that nobody answered teaches nothing."""
    weights = (np.bincount(votes.rows, minlength=votes.n_rows) > 0).astype(float)
    if held.weights is not None:
        weights *= held.weights / held.weights.mean()
    return weights[:, None]
