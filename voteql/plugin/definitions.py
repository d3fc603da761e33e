"""The things a plugin can add to the language."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from voteql.core.tally import Arithmetic
from voteql.core.votes import Array, Gives, Task
from voteql.plugin.estimate import Estimate
from voteql.plugin.options import Option
from voteql.plugin.training import (
    Committee,
    FittedStep,
    Joined,
    Learned,
    Predictor,
    Refit,
    TargetTransformer,
)

# `scores` are probabilities, shares or margins; `either` is probabilities if every member has
# them, and otherwise a probability of 1 for each member's label.
Reads = Literal["labels", "probabilities", "scores", "either"]
Options = Mapping[str, Any]

CLASSIFICATION: tuple[Task, ...] = ("classification",)
REGRESSION: tuple[Task, ...] = ("regression",)
BOTH_TASKS = CLASSIFICATION + REGRESSION


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What the planner must do to the table first, inside each fold."""

    numbers: bool = True
    no_gaps: bool = True
    scaled: bool = False
    scaled_target: bool = False
    no_text: bool = True  # a step that sets the first two and this to False gets the text


@dataclass(frozen=True, kw_only=True)
class Definition:
    name: str
    summary: str
    aliases: tuple[str, ...] = ()
    tasks: tuple[Task, ...] = BOTH_TASKS
    options: tuple[Option, ...] = ()
    positional: str | None = None  # the option that `name[5]` sets
    modules: tuple[str, ...] = ()  # imported before a fit starts; their versions key the cache

    @property
    def defaults(self) -> dict[str, Any]:
        return {option.name: option.default for option in self.options}


@dataclass(frozen=True, kw_only=True)
class Learner(Definition):
    """`fit(training, **options)` returns a predictor."""

    fit: Callable[..., Predictor]
    needs: Needs = Needs()
    gives: Gives = "probabilities"  # in classification
    takes_weights: bool = False
    prefers_logits: bool = False  # to probabilities, as the last model of a stack of two classes
    # By default a fit sees only the classes in its rows, and one class needs no fit.
    sees_all_classes: bool = False
    # The names of undeclared options that it takes too; called only if a spec uses one.
    more_options: Callable[[Task], Sequence[str]] | None = None
    # (task, options, whether the spec declares `group` or `time`) -> the learner as it then is.
    # Raises OptionError for a mistake.
    specialise: Callable[[Task, Options, bool], Learner] | None = None
    nested: str | None = None  # see NestedPredictor
    prepare: Callable[..., Refit] | None = None  # (training, **options): work shared by members
    join: Callable[[Sequence[Any]], Joined] | None = None
    estimate: Callable[..., Estimate] | None = None  # (shape of its prepared rows, **options)


@dataclass(frozen=True, kw_only=True)
class Step(Definition):
    """`fit(training, **options)` returns a FittedStep."""

    fit: Callable[..., FittedStep]
    needs: Needs = Needs()
    provides: tuple[Literal["no_text", "numbers", "no_gaps", "scaled"], ...] = ()
    keeps_names: bool = False  # its `features` say which of the table's columns each came from
    fits_target: bool = True  # False if a row's output tells nothing of that row's target


@dataclass(frozen=True, kw_only=True)
class TargetStep(Definition):
    """`fit(y, column, **options)` returns a TargetTransformer.

    `column` has the cells of the column that its option of the kind COLUMN names, or is None.
    """

    fit: Callable[..., TargetTransformer]
    tasks: tuple[Task, ...] = REGRESSION
    keeps_units: bool = False  # `forward` changes nothing, so its model shares others' fits


@dataclass(frozen=True, kw_only=True)
class Rule(Definition, Arithmetic):
    """`combine(votes, **options)` returns non-negative class scores, or one value a row."""

    reads: Reads = "probabilities"
    weighted: bool = True  # False where only a weight of zero can matter


@dataclass(frozen=True, kw_only=True)
class TrainedRule(Definition, Arithmetic):
    """`fit(held_out, **options)` returns what `combine(votes, learned, **options)` uses."""

    fit: Callable[..., Learned]
    reads: Reads = "probabilities"
    features: Needs | None = None  # set it to receive `Votes.features`
    single: bool = False  # takes exactly one member
    chooses: bool = False  # returns `Learned.weights`, so members are refitted only afterwards
    supervised: bool = True  # False if it never reads `HeldOut.y`, and allows for abstentions
    # A flag among its options. Where it is set, a rule that is not `supervised` reads `y` too.
    semi_supervised: str | None = None
    sparse: bool = False  # it reads votes only through `sparse()`, so a crowd can be of any size
    check: Callable[[Task, Options], None] | None = None  # raises OptionError for a mistake


@dataclass(frozen=True, kw_only=True)
class Stacker(Definition):
    """A trained rule whose learning is done by the model after `->`."""

    inputs: Callable[..., Array]  # (decisions, n_classes, **options) -> that model's features


@dataclass(frozen=True, kw_only=True)
class Generator(Definition):
    """`grow(member, **options)` makes a committee, which votes by `rule(member gives, options)`."""

    grow: Callable[..., Committee]
    rule: Callable[[Gives, Options], Rule | str]
    nested: str | None = None  # the option that counts members, if fewer are a prefix of more
    independent: bool = False  # its committee is just what one `fit_samples` returns
    sampled: str | None = None  # the option that gives each member's share of the rows
    resamples_weights: bool = False  # honours sample weights even for a member that takes none
    out_of_bag: bool = False  # score each row by the members that never saw it
    takes_rejecting_member: bool = True
    # (task, what the member gives, options); raises OptionError for a mistake.
    check: Callable[[Task, Gives, Options], None] | None = None


@dataclass(frozen=True, kw_only=True)
class Router(Definition):
    """`choose` turns (conditions, rows) of matches into a branch for each row; `else` is last."""

    choose: Callable[[Array], Array]


@dataclass(frozen=True, kw_only=True)
class Voter(Definition):
    """A member whose answers are a column of the table, named by its positional option."""


@dataclass(frozen=True, kw_only=True)
class ModelFile(Definition):
    """A member that is fitted already, in the file that its positional option names."""


@dataclass(frozen=True)
class Shape:
    """The table and what is asked of it, as far as a recipe may depend on them."""

    task: Task
    rows: int
    columns: int
    n_classes: int
    weighted: bool
    timed: bool = False  # the spec declares `time`
    # The recipe's `metric` option; else the spec's first, which under `costs` is `cost` by default.
    metric: str | None = None
    metric_takes_threshold: bool = False  # it reads labels, and one class is the positive one


@dataclass(frozen=True, kw_only=True)
class Recipe(Definition):
    """A learner written in VoteQL: `spec(shape, **options)` is `let`s and then one model."""

    spec: Callable[..., str]
    shows_members: bool = False


Combiner = Rule | TrainedRule | Stacker | Generator | Router
