"""`bag`: members fitted on random samples of the rows and columns."""

import numpy as np

from voteql.plugin import (
    Array,
    Committee,
    Generator,
    Gives,
    Member,
    Option,
    Options,
    limits,
    options,
)


def _grow(
    member: Member, n: int, frac: float, replace: bool, features: int | float, by: str | None
) -> Committee:
    rows, columns = member.training.X.shape
    size, width = max(1, round(frac * rows)), options.share_of(features, columns)

    def draw(index: int) -> tuple[Array, Array | None]:
        random = member.random(index)
        drawn = random.integers(rows, size=size) if replace else random.permutation(rows)[:size]
        kept = np.sort(random.permutation(columns)[:width]) if width < columns else None
        return np.bincount(drawn, minlength=rows), kept

    return Committee(member.fit_samples(n, draw))


def _rule(gives: Gives, given: Options) -> str:
    if given["by"]:
        return str(given["by"])
    if gives == "values":
        return "mean"
    return "soft" if gives == "probabilities" else "hard"


BAG = Generator(
    name="bag",
    summary="many fits of one model, each on a random sample",
    options=(
        Option("n", options.whole(1, limits.GENERATED_MEMBERS), 10, "how many members"),
        Option("frac", options.SHARE, 1.0, "each sample's size, as a share of the rows"),
        Option("replace", options.FLAG, True, "whether a row can be drawn again"),
        Option("features", options.whole() | options.SHARE, 1.0, "how many columns each sees"),
        Option("by", options.RULE, None, "how they vote; by default soft, hard or mean"),
        options.SEED,
    ),
    grow=_grow,
    rule=_rule,
    nested="n",
    independent=True,
    sampled="frac",
    out_of_bag=True,
)
