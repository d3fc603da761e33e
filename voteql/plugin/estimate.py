"""About how long a fit takes, and how much memory, known before it starts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Estimate(NamedTuple):
    seconds: float = 0.0  # of one core, to fit and then to answer a quarter as many rows
    model_bytes: float = 0.0
    working_bytes: float = 0.0  # needed only while it fits, beside the rows themselves

    def times(self, fits: float) -> Estimate:
        return Estimate(fits * self.seconds, fits * self.model_bytes, self.working_bytes)

    @staticmethod
    def in_turn(estimates: Iterable[Estimate]) -> Estimate:
        seconds, models, working = zip(Estimate(), *estimates, strict=True)
        return Estimate(sum(seconds), sum(models), max(working))
