"""Which model to ship, of a spec that has several ensembles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from voteql.evaluation.comparison import Comparer
from voteql.evaluation.leaderboard import Standing
from voteql.evaluation.record import Outcome
from voteql.evaluation.verdicts import Verdict, compare_each

# Times this close are as good as equal, so that a noisy clock seldom changes the choice.
_SAME_TIME_FACTOR, _SAME_TIME_SECONDS = 1.5, 0.05


@dataclass(frozen=True)
class Choice:
    first: str  # on the leaderboard
    metric: str
    clearly_ahead: bool  # of every other ranked ensemble
    too_close: tuple[str, ...]  # the ranked models, members included, that it does not clearly beat
    cheapest: str  # of those and itself
    difference: float  # the cheapest one's score less the first's
    interval: tuple[float, float] | None


def choose(comparer: Comparer, leaderboard: Sequence[Standing]) -> Choice | None:
    """None unless two ensembles are ranked."""
    ranked = [it.outcome for it in leaderboard if it.rank and it.outcome.role != "baseline"]
    ensembles = {outcome.name for outcome in ranked if outcome.role == "ensemble"}
    if len(ensembles) < 2:
        return None
    first, *others = ranked
    verdicts = compare_each(comparer, first, others)
    close = [it for it in others if it.name not in verdicts or verdicts[it.name].result != "better"]
    cheapest = _cheapest([first, *(it for it in close if it.name in verdicts)])
    names = tuple(outcome.name for outcome in close)
    metric = comparer.evaluation.metrics[0]
    gap = _shortfall(verdicts[cheapest.name]) if cheapest is not first else (0.0, None)
    return Choice(first.name, metric, ensembles.isdisjoint(names), names, cheapest.name, *gap)


def _cheapest(best_first: Sequence[Outcome]) -> Outcome:
    """The quickest to fit; of equally quick ones, that with the fewest fits, and then the best."""
    limit = min(it.fit_seconds for it in best_first) * _SAME_TIME_FACTOR + _SAME_TIME_SECONDS
    return min((it for it in best_first if it.fit_seconds <= limit), key=lambda it: it.fits)


def _shortfall(lead: Verdict) -> tuple[float, tuple[float, float] | None]:
    if lead.interval is None:
        return 0 - lead.difference, None
    return 0 - lead.difference, (0 - lead.interval[1], 0 - lead.interval[0])
