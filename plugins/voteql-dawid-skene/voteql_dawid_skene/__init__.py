"""`consensus(...)` and `dawid_skene(...)`: votes that learn whom to trust, with no target."""

from voteql.plugin import TrainedRule, hookimpl
from voteql_dawid_skene.consensus import CONSENSUS
from voteql_dawid_skene.dawid_skene import DAWID_SKENE, fit

__all__ = ["fit", "voteql_combiners"]


@hookimpl
def voteql_combiners() -> list[TrainedRule]:
    return [CONSENSUS, DAWID_SKENE]
