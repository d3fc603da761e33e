"""The transformer that keeps some columns, for steps and for a generator's members."""

from dataclasses import dataclass

from voteql.core.votes import Array
from voteql.stored import Stored, are_positions, require


@dataclass(frozen=True)
class Picked(Stored):
    columns: Array

    def check(self) -> None:
        require(are_positions(self.columns), "its columns are not distinct positions")

    def transform(self, X: Array) -> Array:
        return X[:, self.columns]
