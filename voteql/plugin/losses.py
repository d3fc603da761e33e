"""What boosters share about their losses, under scikit-learn's names for them."""

from voteql.core.votes import Array, Task
from voteql.plugin.definitions import Options
from voteql.plugin.options import NONE, PART, Option, OptionError

LOG_LINKED = ("poisson", "gamma", "tweedie")
QUANTILE = Option("quantile", PART | NONE, None, "what `loss=quantile` estimates")


def check_loss(task: Task, given: Options) -> None:
    """For a learner's `specialise`: `loss` suits the task, `quantile` and `monotone`."""
    loss = given.get("loss")
    if loss is not None and (loss == "log_loss") != (task == "classification"):
        raise OptionError("loss", f"`{loss}` is not a loss for {task}", "leave it out")
    if loss == "quantile" and given.get("quantile") is None:
        raise OptionError("loss", "this loss needs its `quantile`", "add, say, `quantile=0.9`")
    if loss != "quantile" and given.get("quantile") is not None:
        raise OptionError("quantile", "`quantile` needs `loss=quantile`")
    if loss in ("absolute_error", "quantile"):
        refuse_monotone(loss, given)


def refuse_monotone(loss: str, given: Options) -> None:
    """For a loss whose leaves are set to quantiles afterwards, whatever bounds they had."""
    if given.get("monotone"):
        message = f"`monotone` cannot hold under the loss `{loss}`"
        raise OptionError("monotone", message, "leave out one of them")


def check_positive(y: Array, loss: str) -> None:
    """That the target suits a log-linked loss."""
    if y.min() < 0 or y.max() == 0 or (loss == "gamma" and y.min() == 0):
        raise ValueError(f"the {loss} loss needs a positive target, and one value is {y.min():g}")
