"""The plan's nodes. Two that fit and predict alike have one key, however they were written."""

from voteql.kinds.common.node import DEFAULT_FOLDS, Inner, Node, Reading, Use, shared_gives
from voteql.plan.nodes.combining import Else, Learning, Reject, Route, Rule, Stack
from voteql.plan.nodes.fitting import Fitting, Generator, Learner, Step, Voter

__all__ = [
    "DEFAULT_FOLDS", "Else", "Fitting", "Generator", "Inner", "Learner", "Learning", "Node",
    "Reading", "Reject", "Route", "Rule", "Stack", "Step", "Use", "Voter", "shared_gives",
]  # fmt: skip
