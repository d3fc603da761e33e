"""`auto`: a portfolio written in VoteQL, one spec for each size of table."""

import re
from importlib import resources

from voteql.plugin import Recipe, Shape, options

_TINY_ROWS = 500
_SMALL_ROWS = 2_500
# An SVM compares classes in pairs, so more classes let it take more rows.
_SMALL_ROWS_PER_CLASS = 1_250
_MEDIUM_ROWS = 50_000
_BOOSTED_CLASSES = 30


def _portfolio(shape: Shape) -> str:
    if shape.n_classes > _BOOSTED_CLASSES:
        return "many_classes"
    if shape.task == "regression":
        if shape.rows <= _SMALL_ROWS:
            return "small_regression"
    elif shape.rows <= _TINY_ROWS and not shape.weighted:  # `lda` takes no weights
        return "tiny_classification"
    elif shape.rows <= _SMALL_ROWS_PER_CLASS * shape.n_classes:
        return "small_classification"
    return "medium" if shape.rows <= _MEDIUM_ROWS else "large"


def _spec(shape: Shape) -> str:
    text = resources.files(__name__).joinpath(f"{_portfolio(shape)}.vq").read_text(encoding="utf-8")
    # The larger portfolios serve both tasks, and values have no temperature.
    return text if shape.task == "classification" else re.sub(r",\s*calibrate=true", "", text)


AUTO = Recipe(
    name="auto",
    summary="a strong portfolio under a learned combiner; `voteql explain` prints it",
    options=(options.SEED,),
    spec=_spec,
    shows_members=True,
)
