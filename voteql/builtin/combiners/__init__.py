"""The built-in combiners. `blend` is in stack.py, and `soft` and its like in fixed_rules.py."""

from collections.abc import Iterable

from voteql.builtin.combiners import (
    bag,
    best,
    boost,
    calibrate,
    dynamic,
    fixed_rules,
    greedy,
    rank,
    route,
    stack,
    weighted,
)
from voteql.plugin import Combiner, hookimpl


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
        rank.RANK,
        dynamic.DYNAMIC,
        calibrate.CALIBRATE,
        route.ROUTE,
    )
