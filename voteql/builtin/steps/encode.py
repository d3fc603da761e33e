"""`encode`: turns categories and dates into numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from voteql.plugin import (
    Array,
    Feature,
    FittedStep,
    Needs,
    Option,
    Step,
    Stored,
    Training,
    are_positions,
    is_array,
    limits,
    options,
    require,
)

_MOST_INDICATORS = 1_000
_MOST_INDICATOR_CELLS = 2**24
_MOST_CLASS_COLUMNS = 10
_SMOOTHING_ROWS = 10
_DAY = 86_400


def _codes(cells: Array) -> Array:
    """0 for a blank, 1 for a level that the table never had, and then the levels."""
    return np.where(np.isnan(cells), 0, cells + 2).astype(np.intp)


def _months(days: Array) -> Array:
    return days.astype(np.int64).astype("M8[D]").astype("M8[M]")


@dataclass(frozen=True)
class Indicators(Stored):
    codes: Array

    def check(self) -> None:
        require(are_positions(self.codes), "its codes are not distinct")
        require(len(self.codes) <= _MOST_INDICATORS, "it has too many codes")

    @property
    def width(self) -> int:
        return 1 if len(self.codes) == 2 else len(self.codes)

    def fill(self, cells: Array, out: Array) -> None:
        matches = self.codes[:, None] == _codes(cells)
        # Of two levels one column says all; a third value falls halfway.
        out[:] = (1.0 + matches[1] - matches[0]) / 2 if len(self.codes) == 2 else matches


@dataclass(frozen=True)
class LevelMeans(Stored):
    means: Array  # (outputs, codes); the last code stands for any that training lacked

    def check(self) -> None:
        table = is_array(self.means, None, None, finite=False) and self.means.size
        require(table and len(self.means) <= limits.CLASSES, "its means have the wrong shape")

    @property
    def width(self) -> int:
        return len(self.means)

    def fill(self, cells: Array, out: Array) -> None:
        out[:] = self.means[:, np.minimum(_codes(cells), self.means.shape[1] - 1)]


@dataclass(frozen=True)
class Calendar(Stored):
    """The day's number, then its month, day of the month, weekday and hour."""

    width: int  # 4 leaves out the hour
    # Under `time`, the month's number stands in for the day's, and stops at training's last.
    # Within one year, the day's number is so nearly a sum of the month and the day of the month
    # that a linear model gives all three huge slopes, which cease to cancel in January.
    last_month: int | None = None

    @staticmethod
    def of(cells: Array, for_later_rows: bool) -> Calendar:
        known = cells[~np.isnan(cells)]
        width = 5 if (known % _DAY).any() else 4
        if not (for_later_rows and len(known)):
            return Calendar(width)
        return Calendar(width, int(_months(known.max() // _DAY).astype(np.int64)))

    def check(self) -> None:
        require(self.width in (4, 5), "it has the wrong width")
        require(abs(self.last_month or 0) < 2**63, "its last month is out of range")

    def fill(self, cells: Array, out: Array) -> None:
        days = (np.nan_to_num(cells) // _DAY).astype(np.int64)
        months = _months(days)
        numbers, starts = months.astype(np.int64), months.astype("M8[D]").astype(np.int64)
        trend = cells / _DAY if self.last_month is None else np.minimum(numbers, self.last_month)
        parts = [trend, numbers % 12, days - starts, (days + 3) % 7]
        out[:] = [*parts, cells % _DAY / 3_600][: self.width]
        out[:, np.isnan(cells)] = np.nan


Coder = Indicators | LevelMeans | Calendar


@dataclass(frozen=True)
class Encoded(Stored):
    """The number columns first, then what each coder makes of its column."""

    numbers: Array
    coders: tuple[tuple[int, Coder], ...]

    def check(self) -> None:
        coded = np.array([column for column, _ in self.coders], int)
        distinct = are_positions(self.numbers) and are_positions(coded)
        require(distinct, "its columns are not distinct positions")

    def transform(self, X: Array) -> Array:
        if len(X) == 1:
            return self._one_row(X[0])
        done = len(self.numbers)
        by_column = np.empty((done + sum(coder.width for _, coder in self.coders), len(X)))
        by_column[:done] = X.T[self.numbers]
        for column, coder in self.coders:
            coder.fill(X[:, column], by_column[done : done + coder.width])
            done += coder.width
        return by_column.T

    def _one_row(self, row: Array) -> Array:
        """A service sees the same few levels again and again, so each is coded only once."""
        cells, made = row.tolist(), row[self.numbers].tolist()
        for column, coder in self.coders:
            key = column, None if math.isnan(cells[column]) else cells[column]
            if (coded := self._coded_levels.get(key)) is None:
                coder.fill(row[column : column + 1], out := np.empty((coder.width, 1)))
                coded = out[:, 0].tolist()
                if not isinstance(coder, Calendar):
                    self._coded_levels[key] = coded
            made += coded
        return np.array([made], dtype=float)

    @cached_property
    def _coded_levels(self) -> dict[tuple[int, float | None], list[float]]:
        return {}


def _level_means(cells: Array, targets: Array, weights: Array) -> LevelMeans:
    codes, weights = _codes(cells), weights / weights.mean()
    size = int(codes.max()) + 2
    prior = targets @ weights / weights.sum()
    sums = np.array([np.bincount(codes, weights * target, size) for target in targets])
    counts = np.bincount(codes, weights, size)
    return LevelMeans((sums + _SMOOTHING_ROWS * prior[:, None]) / (counts + _SMOOTHING_ROWS))


def _fit(training: Training, levels: int) -> FittedStep:
    X, features = training.X, training.features
    numbers = [at for at, each in enumerate(features) if each.kind in ("number", "indicator")]
    if len(numbers) == len(features):
        return FittedStep(None)
    weights = np.ones(len(X)) if training.weights is None else training.weights
    made = [features[at] for at in numbers]
    coders: list[tuple[int, Coder]] = []
    target_coded: list[tuple[int, slice]] = []
    for column, feature in enumerate(features):
        coder: Coder
        if feature.kind == "date":
            coder = Calendar.of(X[:, column], for_later_rows=training.times is not None)
        elif feature.kind == "category":
            codes = np.flatnonzero(np.bincount(_codes(X[:, column])))
            coder = Indicators(codes)
            if len(codes) > min(levels, max(2, _MOST_INDICATOR_CELLS // len(X))):
                coder = _level_means(
                    X[:, column], training.target_columns(_MOST_CLASS_COLUMNS), weights
                )
                target_coded.append((column, slice(len(made), len(made) + coder.width)))
        else:
            continue
        coders.append((column, coder))
        output = Feature(feature.name, "indicator" if isinstance(coder, Indicators) else "number")
        made += [output] * coder.width
    step = FittedStep(Encoded(np.array(numbers, dtype=np.intp), tuple(coders)), tuple(made))
    return _cross_fitted(step, training, weights, target_coded) if target_coded else step


def _cross_fitted(
    step: FittedStep, training: Training, weights: Array, target_coded: list[tuple[int, slice]]
) -> FittedStep:
    """A training row's level means come from other folds, so they hold nothing of its target."""
    assert isinstance(step.transformer, Encoded)
    output, targets = (
        step.transformer.transform(training.X),
        training.target_columns(_MOST_CLASS_COLUMNS),
    )
    folds = training.splitter.folds(5)
    for column, place in target_coded:
        cells = training.X[:, column]
        output[:, place] = targets @ weights / weights.sum()  # for rows that no fold tests
        for train, test in folds:
            means = np.empty((len(targets), len(test)))
            _level_means(cells[train], targets[:, train], weights[train]).fill(cells[test], means)
            output[test, place] = means.T
    return replace(step, training_output=output)


ENCODE = Step(
    name="encode",
    summary="categories and dates become numbers (added where needed)",
    options=(
        Option(
            "levels",
            options.whole(2, _MOST_INDICATORS),
            64,
            "above this, target means replace 0/1 columns",
        ),
    ),
    positional="levels",
    fit=_fit,
    needs=Needs(numbers=False, no_gaps=False),
    provides=("numbers",),
    keeps_names=True,
    fits_target=False,
)
