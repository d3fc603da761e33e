"""Metrics of the values that a model gives in regression."""

import math
from functools import partial

import numpy as np

from voteql.plugin import Array, Metric, OptionError, Truth, note

_TINY = float(np.finfo(float).eps)


def _mae(truth: Truth, values: Array) -> float:
    return truth.mean(np.abs(values - truth.y))


def _rmse(truth: Truth, values: Array) -> float:
    return math.sqrt(truth.mean(np.square(values - truth.y)))


def _r2(truth: Truth, values: Array) -> float:
    variance = truth.mean(np.square(truth.y - truth.mean(truth.y)))
    if not variance or truth.y.min() == truth.y.max():
        return math.nan
    return 1 - truth.mean(np.square(values - truth.y)) / variance


def _mape(truth: Truth, values: Array) -> float:
    return truth.mean(np.abs(values - truth.y) / np.maximum(np.abs(truth.y), _TINY))


# In the next two, a value with no logarithm counts as 0. Were the fold undefined instead, a model
# would be ranked on its better folds alone.


def _rmsle(truth: Truth, values: Array) -> float:
    errors = np.log1p(np.where(values > -1, values, 0)) - np.log1p(truth.y)
    return math.sqrt(truth.mean(np.square(errors)))


def _poisson_deviance(truth: Truth, values: Array) -> float:
    y, rates = truth.y, np.where(values > 0, values, _TINY)
    return 2 * truth.mean(y * np.log(np.where(y > 0, y / rates, 1)) - y + rates)


def _check_rmsle(y: Array) -> None:
    _refuse(y, y <= -1, "above -1")


def _check_poisson(y: Array) -> None:
    _refuse(y, y < 0, "from 0")


def _refuse(y: Array, outside: Array, domain: str) -> None:
    if outside.any():
        found = f"{outside.sum():,} of {len(y):,} are not, down to {y.min():g}"
        raise OptionError(None, f"needs targets {domain}, and {found}", "use `rmse` or `mae`")


def _check_mape(y: Array) -> None:
    if zeros := np.count_nonzero(y == 0):
        where = f"{zeros:,} of {len(y):,} rows, whose errors then swamp the rest"
        note("zero target", f"divides by the target, which is 0 in {where}: use `mae` or `rmsle`")


_metric = partial(
    Metric, reads="values", higher_is_better=False, bounds=(0, math.inf), takes_weights=True
)

METRICS = (
    _metric(name="rmse", summary="root mean squared error", compute=_rmse),
    _metric(name="mae", summary="mean absolute error", compute=_mae),
    _metric(
        name="r2",
        summary="the share of variance explained",
        compute=_r2,
        higher_is_better=True,
        bounds=(-math.inf, 1),
    ),
    _metric(
        name="rmsle",
        summary="root mean squared error of log(1 + value)",
        compute=_rmsle,
        check=_check_rmsle,
    ),
    _metric(
        name="mape",
        summary="mean absolute percentage error, as a share",
        compute=_mape,
        check=_check_mape,
    ),
    _metric(
        name="poisson_deviance",
        summary="mean Poisson deviance, for counts",
        compute=_poisson_deviance,
        check=_check_poisson,
    ),
)
