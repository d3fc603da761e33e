"""Everything a plugin may import. docs/plugins.md is the guide."""

from voteql import limits
from voteql.core.aggregation import (
    count_votes,
    largest,
    normalised,
    one_hot,
    smallest,
    softmax,
    weighted_log_sum,
    weighted_median,
    weighted_sum,
)
from voteql.core.decision import Decision
from voteql.core.moments import mean_and_deviation, weighted_average
from voteql.core.truth import Truth
from voteql.core.votes import Array, Gives, SparseVotes, Task, Votes
from voteql.errors import mistake
from voteql.files import check_outputs, replacing
from voteql.notes import note
from voteql.plugin import losses, options
from voteql.plugin.definitions import (
    BOTH_TASKS,
    CLASSIFICATION,
    REGRESSION,
    Combiner,
    Generator,
    Learner,
    ModelFile,
    Needs,
    Options,
    Recipe,
    Router,
    Rule,
    Shape,
    Stacker,
    Step,
    TargetStep,
    TrainedRule,
    Voter,
)
from voteql.plugin.estimate import Estimate
from voteql.plugin.estimator_fit import fit_estimator, row_weights, validation_split
from voteql.plugin.formats import Format
from voteql.plugin.hooks import hookimpl
from voteql.plugin.metric import Metric
from voteql.plugin.options import Option, OptionError
from voteql.plugin.part import Part
from voteql.plugin.picked import Picked
from voteql.plugin.ridge_scores import ridge_scores
from voteql.plugin.training import (
    BatchRefit,
    Committee,
    Feature,
    FittedStep,
    HeldOut,
    Joined,
    Learned,
    Member,
    NestedPredictor,
    Predictor,
    Refit,
    TargetTransformer,
    TextTransformer,
    Training,
    Transformer,
)
from voteql.plugin.wrapper import FittedEstimator, estimator_learner, refuse_other_task
from voteql.stored import Stored, are_positions, is_array, require
from voteql.texts import Texts, TextsByColumn
from voteql.threads import check_cancelled, parallel_map, spare_threads

__all__ = [
    "BOTH_TASKS", "CLASSIFICATION", "REGRESSION", "Array", "BatchRefit", "Combiner", "Committee",
    "Decision", "Estimate", "Feature", "FittedEstimator", "FittedStep", "Format", "Generator",
    "Gives", "HeldOut", "Joined", "Learned", "Learner", "Member", "Metric", "ModelFile", "Needs",
    "NestedPredictor", "Option", "OptionError", "Options", "Part", "Picked", "Predictor", "Recipe",
    "Refit", "Router", "Rule", "Shape", "SparseVotes", "Stacker", "Step", "Stored", "TargetStep",
    "TargetTransformer", "Task", "TextTransformer", "Texts", "TextsByColumn", "TrainedRule",
    "Training", "Transformer", "Truth", "Voter", "Votes", "are_positions", "check_cancelled",
    "check_outputs", "count_votes", "estimator_learner", "fit_estimator", "hookimpl", "is_array",
    "largest", "limits", "losses", "mean_and_deviation", "mistake", "normalised", "note", "one_hot",
    "options", "parallel_map", "refuse_other_task", "replacing", "require", "ridge_scores",
    "row_weights", "smallest", "softmax", "spare_threads", "validation_split", "weighted_average",
    "weighted_log_sum", "weighted_median", "weighted_sum",
]  # fmt: skip
