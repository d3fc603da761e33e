"""What a spec says about a table's columns."""

from dataclasses import dataclass, field
from typing import Literal

from voteql.core.votes import Task
from voteql.errors import Span

JOINED = "joined"  # the reason that such a column is no feature
TARGET_NAMES = ("target", "label", "class")
WILDCARD = "*"  # in `column[...]`, any run of characters


@dataclass(frozen=True)
class Mention:
    """A column or a label as the user wrote it, and where."""

    text: str
    span: Span | None = field(default=None, compare=False)
    levels: tuple[str, ...] = field(default=(), compare=False)  # in `ordinal`, from the lowest


@dataclass(frozen=True)
class Term:
    """A number, word or string; or an operator, which takes the last so many values before it."""

    kind: str
    text: str
    span: Span
    operands: int = 0


@dataclass(frozen=True)
class Formula:
    """An expression as written, in postfix order. That of `where` is named by its text."""

    name: Mention
    terms: tuple[Term, ...]

    @property
    def words(self) -> list[str]:
        """Its columns and labels."""
        return [term.text for term in self.terms if term.kind in ("word", "string")]


@dataclass(frozen=True)
class Missing:
    """Values that are blanks in these columns; with none named, in every column."""

    values: tuple[str, ...]
    columns: tuple[Mention, ...] = ()


@dataclass(frozen=True)
class Roles:
    target: Mention | None = None
    task: Task | None = None
    task_span: Span | None = None  # the setting, combiner or learner that decided the task
    drop: tuple[Mention, ...] = ()
    features: tuple[Mention, ...] = ()
    categorical: tuple[Mention, ...] = ()
    numeric: tuple[Mention, ...] = ()
    date: tuple[Mention, ...] = ()
    text: tuple[Mention, ...] = ()
    ordinal: tuple[Mention, ...] = ()
    derived: tuple[Formula, ...] = ()
    where: Formula | None = None
    missing: tuple[Missing, ...] = ()
    id: Mention | None = None
    group: Mention | None = None
    time: Mention | None = None
    sample_weight: Mention | None = None
    folds: Mention | None = None
    positive: Mention | None = None
    dates: Literal["day_first", "month_first"] | None = None
    decimal: Literal["comma", "point"] | None = None
    conditions: tuple[Mention, ...] = ()  # columns that `route` conditions read
    voters: tuple[Mention, ...] = ()  # columns named in `column[...]`
    votes: tuple[Mention, ...] = ()  # the item, the voter and the label of a long table
    reads_features: bool = True
    target_sources: tuple[Mention, ...] = ()  # what a derived target is computed from
    only_voters: bool = False  # nothing in the spec learns from a target


def offer_task(task: Task, cure: str | None) -> str:
    """The help for a mistake that may come of reading numbers for the other task."""
    meaning = "amounts" if task == "regression" else "labels"
    offer = f"write `task {task}` if the numbers to predict are {meaning}"
    return f"{offer}; if not, {cure}" if cure else offer
