from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pytest

from voteql.plugin import Array, Format, Stored, Transformer, is_array, require


@dataclass(frozen=True)
class Level(Stored):
    name: str


@dataclass(frozen=True)
class Part(Stored):
    kind: Literal["a", "b"]
    count: int
    weights: Array
    levels: tuple[Level, ...] = ()
    pair: tuple[float, str] | None = None
    steps: dict[str, Transformer] = field(default_factory=dict)
    scratch: str = field(default="", compare=False)

    def check(self):
        require(is_array(self.weights, self.count), "it has too few weights")


FORMAT = Format.of("part", Part)
OLDEST = {"kind": "a", "count": 2, "weights": np.ones(2)}


def test_a_field_that_an_older_file_lacks_takes_its_default():
    part = FORMAT.load(OLDEST)
    assert (part.count, part.levels, part.pair) == (2, (), None)
    assert FORMAT.dump(part).keys() == {*OLDEST, "levels", "pair", "steps"}


def test_json_lists_and_objects_become_what_the_annotations_say():
    part = FORMAT.load(OLDEST | {"levels": [{"name": "x"}], "pair": [1.5, "kg"]})
    assert (part.levels, part.pair) == ((Level("x"),), (1.5, "kg"))


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"kind": "c"}, "`kind` is invalid"),
        ({"count": True}, "`count` is invalid"),
        ({"count": 2.0}, "`count` is invalid"),
        ({"weights": [1.0, 1.0]}, "`weights` is invalid"),
        ({"levels": ({"name": 3},)}, "`levels` is invalid"),
        ({"pair": (1.5,)}, "`pair` is invalid"),
        ({"steps": {"one": "no transformer"}}, "`steps` is invalid"),
        ({"scratch": "x"}, "wrong fields"),
        ({"count": 3}, "too few weights"),
    ],
)
def test_an_unsound_field_is_named(change, problem):
    with pytest.raises(ValueError, match=problem):
        FORMAT.load(OLDEST | change)


def test_a_field_with_no_default_cannot_be_left_out():
    with pytest.raises(ValueError, match="wrong fields"):
        FORMAT.load({"kind": "a"})
