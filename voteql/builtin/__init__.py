"""The built-in steps and combiners. Like any plugin, they use only `voteql.plugin`."""

from collections.abc import Iterable

from voteql.builtin.combiners import (
    bag,
    best,
    boost,
    calibrate,
    dynamic,
    fixed_rules,
    greedy,
    route,
    stack,
    weighted,
)
from voteql.builtin.learners.auto import AUTO
from voteql.builtin.steps import encode, scale
from voteql.plugin import Combiner, Format, Recipe, Step, Voter, hookimpl


@hookimpl
def voteql_learners() -> Iterable[Recipe | Voter]:
    return AUTO, route.COLUMN


@hookimpl
def voteql_steps() -> Iterable[Step]:
    return (*scale.STEPS, encode.ENCODE)


@hookimpl
def voteql_combiners() -> Iterable[Combiner]:
    return (
        *fixed_rules.RULES,
        bag.BAG,
        boost.BOOST,
        stack.STACK,
        stack.BLEND,
        greedy.GREEDY,
        best.BEST,
        weighted.WEIGHTED,
        dynamic.DYNAMIC,
        calibrate.CALIBRATE,
        route.ROUTE,
    )


@hookimpl
def voteql_formats() -> Iterable[Format]:
    return (
        Format.of("filled", scale.Filled),
        Format.of("rescaled", scale.Rescaled),
        Format.of("ranked", scale.Ranked),
        Format.of("projected", scale.Projected),
        Format.of("picked", scale.Picked),
        Format.of("encoded", encode.Encoded),
        Format.of("indicators", encode.Indicators),
        Format.of("level_means", encode.LevelMeans),
        Format.of("calendar", encode.Calendar),
    )
