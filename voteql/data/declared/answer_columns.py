"""The names of the columns in a file of predictions, such as `run --predictions` writes."""

FOLD = "fold"
BOOKKEEPING = ("row", FOLD, "actual")
_PROBABILITY = ".p_"
_DETAILS = ("confidence", "lower", "upper")


def split_probability(name: str) -> tuple[str, str] | None:
    """The model and the class of `MODEL.p_CLASS`. A bare `p_CLASS` has the empty model."""
    model, found, label = f".{name}".rpartition(_PROBABILITY)
    return (model[1:], label) if found else None


def model_of(name: str) -> str:
    """The model that a column is about, which for its answers is the column's own name."""
    if split := split_probability(name):
        return split[0]
    model, _, detail = name.rpartition(".")
    return model if model and detail in _DETAILS else name
