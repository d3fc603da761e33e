"""The built-in steps. They honour sample weights, and a row's output ignores its batch."""

from collections.abc import Iterable
from typing import Any

from voteql.builtin.steps import (
    cols,
    encode,
    impute,
    minmax,
    pca,
    quantile,
    ramps,
    scale,
    select,
    targets,
    words,
)
from voteql.builtin.steps.words.terms import Vocabulary
from voteql.plugin import Format, Picked, Step, TargetStep, hookimpl


@hookimpl
def voteql_steps() -> Iterable[Step | TargetStep]:
    return (
        scale.SCALE,
        minmax.MINMAX,
        quantile.QUANTILE,
        ramps.RAMPS,
        pca.PCA,
        select.SELECT,
        cols.COLS,
        impute.IMPUTE,
        encode.ENCODE,
        words.WORDS,
        targets.LOG_TARGET,
        targets.CLIP_TARGET,
        targets.RELATIVE,
        targets.OFFSET,
    )


@hookimpl
def voteql_formats() -> Iterable[Format]:
    return (
        Format.of("filled", impute.Filled),
        Format.of("rescaled", scale.Rescaled),
        Format.of("ranked", quantile.Ranked),
        Format.of("embedded", ramps.Ramped),
        Format.of("projected", pca.Projected),
        # Format 1 has a second name for `Picked`. Of a class's formats, the last is written.
        Format("columns", Picked, lambda picked: {"kept": picked.columns}, _load_kept),
        Format.of("picked", Picked),
        Format.of("encoded", encode.Encoded),
        Format.of("indicators", encode.Indicators),
        Format.of("level_means", encode.LevelMeans),
        Format.of("calendar", encode.Calendar),
        Format.of("logarithm", targets.Logarithm),
        Format.of("same_units", targets.SameUnits),
        Format.of("target_range", targets.TargetRange),
        Format.of("ratio", targets.Ratio),
        Format.of("difference", targets.Difference),
        Format.of("worded", words.Worded),
        Format.of("term_projection", words.TermProjection),
        Format.of("vocabulary", Vocabulary),
    )


def _load_kept(state: Any) -> Picked:
    return Picked.restored({"columns": state["kept"]})
