"""`LOW..HIGH`: points spread evenly over the ranges of one model's options."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from voteql import limits
from voteql.errors import Span, mistake
from voteql.language.syntax import Value
from voteql.language.values import Pick, literal
from voteql.plugin import options

TRIALS = options.Option(
    "trials", options.whole(1, limits.SWEEP_MEMBERS), 20, "how many points to take from the ranges"
)
_DRAWS = 4_096  # enough to find as many distinct points as any `trials` asks, if there are so many
_LOG_SCALE_RATIO = 9.999_999  # ten, less what rounding takes from 0.7 / 0.07
_DIGITS = 3


@dataclass(frozen=True)
class OptionRange:
    low: float
    high: float
    whole: bool

    @staticmethod
    def of(option: options.Option, written: Value) -> OptionRange:
        """Its ends have been checked against the option."""
        ends = low, high = [literal(end) for end in written.items]
        if option.kind in (options.LABEL, options.COLUMN):
            cure = "list the values, as in `{a, b}`"
            raise mistake(f"`{option.name}` cannot be a range", cure, written.span)
        if not low < high or not math.isfinite(high - low):
            cure = "write the lower end first, as in `8..128`"
            raise mistake("this range has no values between its ends", cure, written.span)
        # `C=1..100` takes fractions too, because `C` does.
        whole = not any(isinstance(option.kind.clean(end), float) for end in ends)
        return OptionRange(low, high, whole)

    def at(self, share: float) -> str:
        """The value that far along, as a spec would write it."""
        # Half a step beyond each end gives those whole numbers their share.
        room = 0.5 if self.whole else 0
        low, high = self.low - room, self.high + room
        if self.low > 0 and self.high / self.low >= _LOG_SCALE_RATIO:
            value = size = low ** (1 - share) * high**share
        else:
            value, size = low + share * (high - low), high - low
        # A short number names the model, and is all that is needed to fit it again.
        places = None if self.whole else _DIGITS - 1 - math.floor(math.log10(size))
        value = min(max(round(value, places), self.low), self.high)
        return repr(value if self.whole else float(value))


def spread(ranges: Sequence[OptionRange], trials: int, seed: int) -> list[tuple[str, ...]]:
    """The first distinct points of one Sobol sequence, so that more trials keep the earlier."""
    from scipy.stats.qmc import Sobol

    points: dict[tuple[str, ...], None] = {}
    for shares in Sobol(len(ranges), rng=seed).random(_DRAWS).tolist():
        points[tuple(map(OptionRange.at, ranges, shares))] = None
        if len(points) == trials:
            break
    return list(points)


def without_trials(argument: Span) -> Pick:
    """Takes `trials=N`, and a comma beside it, out of the text of each of the models."""
    text, start, end = argument.source.text, argument.start, argument.end
    if (before := text[:start].rstrip()).endswith(","):
        start = len(before) - 1
    elif after := re.match(r"\s*,\s*", text[end:]):
        end += after.end()
    return Pick(Span(argument.source, start, end), "", "")
