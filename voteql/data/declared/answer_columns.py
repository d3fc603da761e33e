"""The names of the columns in a file of predictions, such as `run --predictions` writes."""

from collections.abc import Container, Iterable, Sequence

from voteql.data.cells.labels import find_label

FOLD = "fold"
BOOKKEEPING = ("row", FOLD, "actual")
_PROBABILITY = ".p_"
_DETAILS = ("confidence", "lower", "upper")


def split_probability(name: str) -> tuple[str, str] | None:
    """The model and the class of `MODEL.p_CLASS`. A bare `p_CLASS` has the empty model."""
    model, found, label = f".{name}".rpartition(_PROBABILITY)
    return (model[1:], label) if found else None


def named_class(name: str, classes: Sequence[str]) -> int | None:
    """The class whose probability a column's name says that it holds."""
    split = split_probability(name)
    return find_label(split[1], classes) if split else None


def model_of(name: str) -> str:
    """The model that a column is about, which for its answers is the column's own name."""
    if split := split_probability(name):
        return split[0]
    model, _, detail = name.rpartition(".")
    return model if model and detail in _DETAILS else name


def probability_columns(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """For each model, its column for each class."""
    models: dict[str, dict[str, str]] = {}
    for name in names:
        if (split := split_probability(name)) and split[0]:
            models.setdefault(split[0], {})[split[1]] = name
    return models


def is_beside_answers(name: str, names: Container[str]) -> bool:
    """Whether a column only keeps the books, or gives a detail of another's answers."""
    is_baseline = model_of(name).rpartition(".")[2] == "dummy" and "actual" in names
    if name in BOOKKEEPING or is_baseline:
        return True
    return not split_probability(name) and model_of(name) != name and model_of(name) in names
