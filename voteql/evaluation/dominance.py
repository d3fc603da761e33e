"""What to rank by where one class dominates, and answering it always is hard to beat."""

from collections.abc import Sequence

import numpy as np

from voteql.core.votes import Array, Gives
from voteql.data.dataset import Dataset
from voteql.registry import registry

_DOMINANT_SHARE = 0.8
_FOR_RARE_CLASSES = ("roc_auc", "log_loss", "balanced_accuracy")  # any model gives the last


def dominant_class(table: Dataset, classes: Sequence[str]) -> tuple[str, float] | None:
    """The label and its share of the rows, or of their weight."""
    if not classes or table.y is None:
        return None
    totals = np.bincount(table.y, table.weights)
    share = float(totals.max() / totals.sum())
    return (classes[int(totals.argmax())], share) if share >= _DOMINANT_SHARE else None


def metric_for_rare_classes(outputs: Sequence[Gives], labels_by_fold: Sequence[Array]) -> str:
    """The most telling one that can rank every model, on most of the folds."""
    mixed = np.mean([labels.min() < labels.max() for labels in labels_by_fold]) > 0.5
    return next(
        str(metric.name)
        for metric in (registry()[name] for name in _FOR_RARE_CLASSES)
        if all(map(metric.can_judge, outputs)) and (mixed or metric.reads != "scores")
    )
