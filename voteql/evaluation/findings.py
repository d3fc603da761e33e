"""Every figure about a run, each worked out once and only when an output asks for it."""

from __future__ import annotations

from functools import cached_property

from voteql.evaluation import members, profiles, verdicts
from voteql.evaluation.choice import Choice, choose
from voteql.evaluation.comparison import Comparer, Gain
from voteql.evaluation.copies import NearCopies, near_copies
from voteql.evaluation.curves import ThresholdCurve, threshold_gain
from voteql.evaluation.diversity import Ambiguity, Diversity, ambiguity, diversity
from voteql.evaluation.evidence import Evidence
from voteql.evaluation.leaderboard import Standing, Summary, leaderboard, summarise
from voteql.evaluation.record import Evaluation, Outcome
from voteql.evaluation.segment_scores import SegmentScores, segment_scores
from voteql.evaluation.voters import VoterFindings, voter_findings

# The top probability serves the first already, and the others are won by one answer for all.
_NO_USE_FOR_A_THRESHOLD = ("accuracy", "precision", "recall")


class Findings:
    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation = evaluation
        self.evidence = Evidence(evaluation)
        self.comparer = Comparer(self.evidence)

    @cached_property
    def leaderboard(self) -> list[Standing]:
        return leaderboard(self.evidence)

    @cached_property
    def models(self) -> list[ModelFindings]:
        """In the order of the evaluation's outcomes."""
        standings = {each.outcome.name: each for each in self.leaderboard}
        return [
            ModelFindings(self.comparer, standings[outcome.name])
            for outcome in self.evaluation.outcomes
        ]

    @cached_property
    def ensembles(self) -> list[ModelFindings]:
        return [model for model in self.models if model.outcome.role == "ensemble"]

    @cached_property
    def baseline(self) -> verdicts.BaselineVerdict | None:
        if not self.evidence.held_out:
            return None
        models = [each for each in self.evaluation.outcomes if each.role != "baseline"]
        return verdicts.judge_baseline(self.comparer, models)

    @property
    def beats_baseline(self) -> bool | None:
        """None where that cannot be told."""
        if self.baseline is None or self.baseline.result == "perhaps":
            return None
        return self.baseline.result == "beaten"

    @cached_property
    def choice(self) -> Choice | None:
        """Nothing is worth shipping that cannot be told from the dummy."""
        if not self.evidence.held_out or self.beats_baseline is False:
            return None
        return choose(self.comparer, self.leaderboard)


class ModelFindings:
    def __init__(self, comparer: Comparer, standing: Standing) -> None:
        self.comparer = comparer
        self.evidence = comparer.evidence
        self.standing = standing
        self.outcome: Outcome = standing.outcome
        self.name = standing.outcome.name
        self.members = self.evidence.members(self.outcome)

    @cached_property
    def verdict(self) -> verdicts.Verdict | None:
        return verdicts.judge(self.comparer, self.outcome) if self.evidence.held_out else None

    @cached_property
    def absences(self) -> list[members.Absence]:
        return members.absences(self.evidence, self.outcome)

    @cached_property
    def diversity(self) -> Diversity | None:
        return diversity(self.evidence, self.members) if len(self.members) > 1 else None

    @cached_property
    def harmful_member(self) -> tuple[members.Absence, Gain] | None:
        return members.harmful_member(self.comparer, self.outcome, self.absences)

    @cached_property
    def better_threshold(self) -> tuple[ThresholdCurve, Gain] | None:
        first = self.evidence.evaluation.metrics[0]
        if first in _NO_USE_FOR_A_THRESHOLD or self.evidence.metrics[first].reads != "labels":
            return None
        if self.outcome.has_threshold or self.outcome.gives != "probabilities":
            return None
        curve = self.profile.threshold_curve
        if curve is None or curve.metric != first:
            return None
        gain = threshold_gain(self.comparer, self.outcome, curve)
        return (curve, gain) if gain else None

    @cached_property
    def near_copies(self) -> NearCopies | None:
        if self.verdict is None or self.diversity is None:
            return None
        return near_copies(
            self.evidence, self.diversity, self.evidence.metrics[self.verdict.metric]
        )

    @cached_property
    def ambiguity(self) -> Ambiguity | None:
        return ambiguity(self.evidence, self.outcome) if self.evidence.labelled else None

    @cached_property
    def disputed_rows(self) -> list[members.DisputedRow]:
        if len(self.members) < 2:
            return []
        answers = self.evidence.answers(self.members)
        return members.disputed_rows(self.evidence, self.outcome, answers)

    @cached_property
    def voters(self) -> VoterFindings | None:
        return voter_findings(self.evidence, self.outcome)

    @property
    def figures(self) -> dict[str, float]:
        """Those of a trained rule that are about no single member."""
        return {name: float(it) for name, it in self.outcome.figures.items() if not it.ndim}

    @cached_property
    def profile(self) -> profiles.Profile:
        return profiles.profile(self.evidence, self.outcome)

    @cached_property
    def branches(self) -> list[profiles.BranchScores]:
        return profiles.branches(self.evidence, self.outcome)

    @cached_property
    def segments(self) -> list[SegmentScores]:
        evidence, run = self.evidence, self.evidence.evaluation
        if run.tested.segments is None or self.outcome.role != "ensemble":
            return []
        answers = evidence.truth, evidence.decision(self.outcome), self.outcome.gives
        metrics = [evidence.metrics[name] for name in run.metrics]
        return segment_scores(run.tested, evidence.rows, *answers, metrics)

    @cached_property
    def importance(self) -> dict[str, Summary]:
        """The most important column first."""
        by_column = self.outcome.importance.items()
        known = [(column, each) for column, folds in by_column if (each := summarise(folds))]
        return dict(sorted(known, key=lambda item: -item[1].mean))

    @property
    def weights(self) -> list[tuple[str, float]]:
        return list(zip(self.outcome.members, self.outcome.member_weights, strict=False))
