"""Target steps: other units to learn the target in, and bounds on the answers."""

from dataclasses import dataclass

import numpy as np

from voteql.plugin import Array, Option, Stored, TargetStep, mean_and_deviation, options, require

_LARGEST_LOG = 300.0  # so that a linear model far from its training rows still gives a number
_COLUMN = Option("column", options.COLUMN, options.REQUIRED, "a column of numbers")


@dataclass(frozen=True)
class Logarithm(Stored):
    def forward(self, y: Array, column: None) -> Array:
        logs: Array = np.log1p(y)
        return logs

    def backward(self, values: Array, column: None) -> Array:
        own: Array = np.expm1(np.minimum(values, _LARGEST_LOG))
        return own


@dataclass(frozen=True)
class SameUnits(Stored):
    def forward(self, y: Array, column: None) -> Array:
        return y

    def backward(self, values: Array, column: None) -> Array:
        return values


@dataclass(frozen=True)
class Ratio(Stored):
    typical: float  # stands in for a blank or a zero

    def forward(self, y: Array, column: Array) -> Array:
        ratios: Array = y / self._divisors(column)
        return ratios

    def backward(self, values: Array, column: Array) -> Array:
        own: Array = values * self._divisors(column)
        return own

    def _divisors(self, column: Array) -> Array:
        return np.where(np.isnan(column) | (column == 0), self.typical, column)

    def check(self) -> None:
        require(np.isfinite(self.typical) and self.typical, "its typical value divides nothing")


@dataclass(frozen=True)
class Difference(Stored):
    typical: float  # stands in for a blank

    def forward(self, y: Array, column: Array) -> Array:
        differences: Array = y - np.nan_to_num(column, nan=self.typical)
        return differences

    def backward(self, values: Array, column: Array) -> Array:
        own: Array = values + np.nan_to_num(column, nan=self.typical)
        return own

    def check(self) -> None:
        require(np.isfinite(self.typical), "its typical value is not finite")


@dataclass(frozen=True)
class TargetRange(SameUnits):
    lowest: float
    highest: float

    def backward(self, values: Array, column: None) -> Array:
        return np.clip(values, self.lowest, self.highest)

    def check(self) -> None:
        require(self.lowest <= self.highest, "its bounds are out of order")


def _typical(cells: Array, otherwise: float) -> float:
    """A median that is one of the cells, and so is no zero between signs."""
    known = cells[~np.isnan(cells)]
    return float(np.quantile(known, 0.5, method="lower")) if len(known) else otherwise


def _fit_logarithm(y: Array, column: None, **given: str) -> Logarithm | SameUnits:
    if given["if"] == "always":
        return Logarithm()
    if y.min() < 0 or (given["if"] == "skewed" and abs(_skew(np.log1p(y))) >= _skew(y)):
        return SameUnits()
    return Logarithm()


def _skew(values: Array) -> float:
    mean, deviation = mean_and_deviation(values)
    return float(np.mean(((values - mean) / (deviation or 1)) ** 3))


def _fit_ratio(y: Array, column: Array) -> Ratio:
    return Ratio(_typical(column[column != 0], 1.0))


def _fit_difference(y: Array, column: Array) -> Difference:
    return Difference(_typical(column, 0.0))


def _fit_range(y: Array, column: None, margin: float) -> TargetRange:
    lowest, highest = float(y.min()), float(y.max())
    room = margin * (highest - lowest)
    return TargetRange(lowest - room, highest + room)


CLIP_TARGET = TargetStep(
    name="clip_target",
    summary="the model after it answers only near the range of its training targets",
    options=(
        Option("margin", options.NOT_NEGATIVE, 0.25, "the room on each side, as a share of it"),
    ),
    positional="margin",
    fit=_fit_range,
    keeps_units=True,
)
LOG_TARGET = TargetStep(
    name="log_target",
    summary="the model after it learns log(1 + target)",
    options=(
        Option(
            "if",
            options.one_of("always", "possible", "skewed"),
            "always",
            "`possible` needs no negative target; `skewed`, also a long upper tail",
        ),
    ),
    fit=_fit_logarithm,
)
RELATIVE = TargetStep(
    name="relative",
    summary="the model after it learns the target divided by a column",
    options=(_COLUMN,),
    positional=_COLUMN.name,
    fit=_fit_ratio,
)
OFFSET = TargetStep(
    name="offset",
    summary="the model after it learns the target less a column",
    options=(_COLUMN,),
    positional=_COLUMN.name,
    fit=_fit_difference,
)
