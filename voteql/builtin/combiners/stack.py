"""`stack` and `blend`: a model learns from the members' held-out outputs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voteql.plugin import Array, Decision, Stacker, one_hot, options


def _inputs(decisions: Sequence[Decision], n_classes: int) -> Array:
    columns = []
    for decision in decisions:
        outputs = decision.scores
        if outputs is None:
            labels = decision.prediction
            outputs = one_hot(labels, n_classes) if n_classes else labels[:, None]
        # With two classes, one column says all that both do.
        outputs = outputs[:, 1:] if n_classes == 2 else outputs
        columns.append(np.where(decision.rejected[:, None], np.nan, outputs))
    return np.hstack(columns)


STACK = Stacker(
    name="stack",
    summary="the model after `->` learns from the members' out-of-fold outputs",
    options=(options.PASSTHROUGH, options.LOGITS),
    inputs=_inputs,
)
BLEND = Stacker(
    name="blend",
    summary="the model after `->` learns from the members' outputs on one held-out share",
    options=(
        options.HOLDOUT,
        options.PASSTHROUGH,
        options.LOGITS,
        replace(options.REFIT, default=False),
    ),
    inputs=_inputs,
)
