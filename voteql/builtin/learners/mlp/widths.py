"""The kind of a network's `layers` option."""

from voteql.plugin import options

_WIDTH = options.whole(1, 100_000)
WIDTHS = options.Kind(
    "a layer's width, or several such as (64, 32)",
    lambda value: all(map(_WIDTH.accepts, value if isinstance(value, tuple) else (value,))),
    lambda value: value if isinstance(value, tuple) else (value,),
)
