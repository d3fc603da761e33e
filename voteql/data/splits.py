"""Every split, outer or inner.

Each keeps groups, resampled copies and any given folds whole, and time in order.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from voteql import limits
from voteql.core.votes import Array
from voteql.data.dataset import Dataset
from voteql.errors import Span, counted, mistake

Split = tuple[Array, Array]  # positions to train on, and to test on


@dataclass(frozen=True)
class Scheme:
    """The outer evaluation."""

    kind: Literal["kfold", "holdout", "given"] = "kfold"
    folds: int = 5
    repeats: int = 1
    share: float = 0.25
    stratify: bool = True
    span: Span | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Splitter:
    table: Dataset
    rows: Array  # positions in `table`, perhaps repeated
    stratify: bool
    seed: int

    @property
    def constrained(self) -> bool:
        return self.table.times is not None or self._blocks is not None

    @cached_property
    def units(self) -> Array | None:
        """For each row, the number of the set that must stay together; None if there are none."""
        if self.table.groups is None and np.bincount(self.rows).max(initial=0) <= 1:
            return None
        together = self.rows if self.table.groups is None else self.table.groups[self.rows]
        units: Array = np.unique(together, return_inverse=True)[1]
        return units

    @cached_property
    def _blocks(self) -> Array | None:
        """What a split deals out: the given folds while two or more are left, else the units."""
        if self.table.folds is None:
            return self.units
        given, blocks = np.unique(self.table.folds[self.rows], return_inverse=True)
        return blocks if len(given) > 1 and not _divides(blocks, self.units) else self.units

    def folds(self, count: int, random: np.random.RandomState | None = None) -> list[Split]:
        random = random or np.random.RandomState(self.seed)
        if self.table.times is not None:
            return self._forward(np.arange(1, count + 1) / (count + 1), count, random)
        strata = self._strata()
        if (count := min(count, len(strata))) < 2:
            return []
        if self._blocks is not None:
            return splits_of(_deal_by_size(self._blocks, strata, count, random))
        stratified = self.stratify and self.table.y is not None
        return splits_of(
            _deal(strata, count, random) if stratified else _cut(len(strata), count, random)
        )

    def holdout(self, share: float) -> Split | None:
        random = np.random.RandomState(self.seed)
        if self.table.times is not None:
            return next(iter(self._forward(np.array([1 - share]), 2, random)), None)
        strata = self._strata()
        if len(strata) < 2:
            return None
        # Evenly spaced through the blocks in class order, so that each class gives its share.
        order = np.lexsort((random.permutation(len(strata)), strata))
        count = min(max(1, round(share * len(strata))), len(strata) - 1)
        held = np.zeros(len(strata), dtype=bool)
        held[order[((np.arange(count) + 0.5) * len(strata) / count).astype(int)]] = True
        held = held if self._blocks is None else held[self._blocks]
        return np.flatnonzero(~held), np.flatnonzero(held)

    def _strata(self) -> Array:
        """Each block's commonest class."""
        y = np.zeros(len(self.rows), dtype=int)
        if self.stratify and self.table.y is not None:
            y = self.table.y[self.rows]
        if self._blocks is None:
            return y
        width = int(y.max()) + 1
        pairs, counts = np.unique(self._blocks * width + y, return_counts=True)
        strata = np.empty(self._blocks.max() + 1, dtype=int)
        rising = pairs[np.argsort(counts, kind="stable")]
        strata[rising // width] = rising % width  # the last write, and so the commonest, stays
        return strata

    def _forward(self, shares: Array, count: int, random: np.random.RandomState) -> list[Split]:
        """Each period is tested on a model of all that came before it."""
        assert self.table.times is not None
        moments, moment, sizes = np.unique(
            self.table.times[self.rows], return_inverse=True, return_counts=True
        )
        if len(moments) < 2:
            return []
        cuts = np.searchsorted(sizes.cumsum(), np.round(shares * len(moment)), side="right")
        starts = np.unique(np.clip(cuts, 1, len(moments) - 1))
        period = np.searchsorted(starts, moment, side="right")
        splits = [
            self._apart(period < now, period == now, count, random)
            for now in range(1, len(starts) + 1)
        ]
        return [split for split in splits if len(split[0])]

    def _apart(self, past: Array, now: Array, count: int, random: np.random.RandomState) -> Split:
        """Keep the groups that are tested out of training."""
        if self.table.groups is None or self.units is None:
            return np.flatnonzero(past), np.flatnonzero(now)
        tested = np.unique(self.units[now])
        if 2 * np.isin(self.units[past], tested).sum() > past.sum():
            # Most groups span both periods, so test only some of them.
            tested = random.permutation(tested)[: max(1, len(tested) // count)]
        chosen = np.isin(self.units, tested)
        return np.flatnonzero(past & ~chosen), np.flatnonzero(now & chosen)


def _divides(fold: Array, units: Array | None) -> bool:
    """Whether some unit has rows in two folds."""
    if units is None:
        return False
    fold_of_unit = np.empty(units.max() + 1, dtype=fold.dtype)
    fold_of_unit[units] = fold
    return bool((fold_of_unit[units] != fold).any())


def splits_of(fold: Array) -> list[Split]:
    return [
        (np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in np.unique(fold)
    ]


def _deal_by_size(blocks: Array, strata: Array, count: int, random: np.random.RandomState) -> Array:
    """Class by class, the large blocks first, so that they do not crowd into one fold."""
    blurred_sizes = np.bincount(blocks) * random.uniform(1, 2, len(strata))  # so repeats differ
    fold = np.empty(len(strata), dtype=np.intp)
    fold[np.lexsort((-blurred_sizes, strata))] = np.arange(len(strata)) % count
    of_rows: Array = fold[blocks]
    return of_rows


# These two give the folds of scikit-learn's shuffled KFold and StratifiedKFold, which the tests
# check. Importing those would take longer than a whole cached run.
def _cut(size: int, count: int, random: np.random.RandomState) -> Array:
    fold = np.empty(size, dtype=np.intp)
    for number, part in enumerate(np.array_split(random.permutation(size), count)):
        fold[part] = number
    return fold


def _deal(strata: Array, count: int, random: np.random.RandomState) -> Array:
    fold, dealt = np.empty(len(strata), dtype=np.intp), 0
    _, first_seen, sizes = np.unique(strata, return_index=True, return_counts=True)
    by_class = np.split(np.argsort(strata, kind="stable"), sizes.cumsum()[:-1])
    for members in (by_class[at] for at in np.argsort(first_seen)):
        fold[members] = random.permutation(np.sort((dealt + np.arange(len(members))) % count))
        dealt += len(members)
    return fold


def outer_splits(table: Dataset, scheme: Scheme, seed: int, classify: bool) -> list[Split]:
    splitter = Splitter(table, np.arange(len(table)), classify and scheme.stratify, seed)
    splits: list[Split]
    if scheme.kind == "given":
        splits = _given(table, scheme)
    elif scheme.kind == "holdout":
        splits = list(filter(None, [_holdout(splitter, scheme.share)]))
    else:
        units = len(table) if splitter.units is None else int(splitter.units.max()) + 1
        if table.times is None and units < scheme.folds:
            noun = "row" if splitter.units is None else "group"
            message = f"{counted(units, noun)} cannot make {scheme.folds} folds"
            raise mistake(message, "ask for fewer with `evaluate kfold(K)`", scheme.span)
        random = np.random.RandomState(seed)
        splits = [
            each for _ in range(scheme.repeats) for each in splitter.folds(scheme.folds, random)
        ]
    if not splits:
        cure = "give more rows, in at least two groups, times or folds where those are declared"
        raise mistake("the rows cannot be split for training and testing", cure, scheme.span)
    return splits


def _holdout(splitter: Splitter, share: float) -> Split | None:
    if splitter.constrained:
        return splitter.holdout(share)
    from sklearn.model_selection import train_test_split

    y = splitter.table.y if splitter.stratify else None
    try:
        split = train_test_split(
            splitter.rows, test_size=share, stratify=y, random_state=splitter.seed
        )
    except ValueError:  # a class of one row, or fewer test rows than classes
        return splitter.holdout(share)
    return split[0], np.sort(split[1])


def _given(table: Dataset, scheme: Scheme) -> list[Split]:
    assert table.folds is not None
    if (count := len(np.unique(table.folds))) > limits.FOLDS:
        message = f"the column gives {count:,} folds, and the limit is {limits.FOLDS:,}"
        raise mistake(message, "to keep sets of rows together, use `group`", scheme.span)
    splits = splits_of(table.folds)
    if _divides(table.folds, table.groups):
        cure = "give each group one fold, or leave out `evaluate folds`"
        raise mistake("the given folds put a group on both sides", cure, scheme.span)
    if (times := table.times) is not None:
        splits = [(train[times[train] < times[test].min()], test) for train, test in splits]
    return [split for split in splits if len(split[0])]


def same_folds(one: Array, other: Array) -> bool:
    """Whether two numberings from 0 put the same rows together."""
    renumbered = np.zeros(one.max() + 1, dtype=other.dtype)
    renumbered[one] = other
    return bool((renumbered[one] == other).all()) and len(np.unique(one)) == len(np.unique(other))
