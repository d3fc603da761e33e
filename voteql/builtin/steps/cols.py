"""`cols`: only the named columns."""

import numpy as np

from voteql.plugin import (
    Array,
    FittedStep,
    Needs,
    Option,
    Picked,
    Step,
    Training,
    options,
)


def keeping(training: Training, columns: Array) -> FittedStep:
    return FittedStep(Picked(columns), tuple(training.features[at] for at in columns))


def _fit(training: Training, names: tuple[str, ...]) -> FittedStep:
    columns = np.flatnonzero([feature.name in names for feature in training.features])
    if not len(columns):
        raise ValueError("an earlier step or a sample of columns left none of those that it names")
    return keeping(training, columns)


COLS = Step(
    name="cols",
    summary="only the named columns",
    options=(Option("names", options.COLUMNS, options.REQUIRED, "the columns to keep"),),
    positional="names",
    fit=_fit,
    needs=Needs(numbers=False, no_gaps=False, no_text=False),
    keeps_names=True,
    fits_target=False,
)
