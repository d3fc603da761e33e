"""How differently the members of an ensemble answer, and err. Every row counts once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voteql.core.votes import Array
from voteql.evaluation.evidence import Evidence
from voteql.evaluation.record import Outcome


@dataclass(frozen=True)
class Diversity:
    """Matrices are (members, members), with NaN where a figure is undefined."""

    members: tuple[str, ...]
    disagreement: Array | None = None
    q_statistic: Array | None = None
    double_fault: Array | None = None
    error_correlation: Array | None = None
    some_member_right: float | None = None
    residual_correlation: Array | None = None


@dataclass(frozen=True)
class Ambiguity:
    """Mean squared errors, for a weighted mean: `error` is `member_error` less `ambiguity`."""

    member_error: float
    ambiguity: float
    error: float


def diversity(evidence: Evidence, members: Sequence[Outcome]) -> Diversity:
    names, answers = tuple(member.name for member in members), evidence.answers(members)
    with np.errstate(divide="ignore", invalid="ignore"):
        if evidence.classifies:
            return _of_labels(evidence, names, answers)
        if not evidence.labelled:
            return Diversity(names)
        answers -= evidence.truth.y
        return Diversity(names, residual_correlation=_correlation(answers))


def _of_labels(evidence: Evidence, names: tuple[str, ...], answers: Array) -> Diversity:
    """Each pair is judged on the rows that both answered."""
    answered = _packed(answers < evidence.n_classes)
    both = _overlaps(answered, answered)
    bits = range(max(1, (evidence.n_classes - 1).bit_length()))
    planes = [_packed(answers & (1 << bit)) for bit in bits]
    disagreement = np.array([_differing(planes, answered, one) for one in range(len(names))]) / both
    if not evidence.labelled:
        return Diversity(names, disagreement)
    right = (answers == evidence.truth.y) & (evidence.truth.y < evidence.n_classes)
    wrong = answered & ~_packed(right)
    first_wrong, both_wrong = _overlaps(wrong, answered), _overlaps(wrong, wrong)
    only_first = first_wrong - both_wrong
    alike, unlike = both_wrong * (both - first_wrong - only_first.T), only_first * only_first.T
    variance = first_wrong * (both - first_wrong)
    return Diversity(
        names,
        disagreement,
        q_statistic=(alike - unlike) / (alike + unlike),
        double_fault=both_wrong / both,
        error_correlation=(alike - unlike) / np.sqrt(variance * variance.T),
        some_member_right=float(right.any(axis=0).mean()),
    )


def _packed(flags: Array) -> Array:
    """64 rows to a word, so that 200 members' 40,000 pairs take a fraction of a second."""
    packed = np.packbits(flags, axis=1)
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)


def _count(packed: Array) -> Array:
    counts: Array = np.bitwise_count(packed).sum(axis=1, dtype=np.uint32)
    return counts


def _overlaps(first: Array, second: Array) -> Array:
    return np.array([_count(member & second) for member in first], dtype=float)


def _differing(planes: Sequence[Array], answered: Array, member: int) -> Array:
    differs = np.zeros_like(answered)
    for plane in planes:
        differs |= plane ^ plane[member]
    return _count(differs & answered & answered[member])


def _correlation(residuals: Array) -> Array:
    """Over the rows that every member answered. It overwrites `residuals`, which are large."""
    incomplete = np.isnan(residuals).any(axis=0)
    residuals[:, incomplete] = 0
    residuals -= residuals.sum(axis=1, keepdims=True) / np.count_nonzero(~incomplete)
    residuals[:, incomplete] = 0
    # einsum, because a matrix product would start more threads than the run was given.
    products = np.zeros((len(residuals), len(residuals)))
    for member, own in enumerate(residuals):
        products[member, member:] = np.einsum("ij,j->i", residuals[member:], own)
    spread = np.sqrt(products.diagonal())
    correlation: Array = (products + np.triu(products, 1).T) / np.outer(spread, spread)
    return np.clip(correlation, -1, 1)


def ambiguity(evidence: Evidence, ensemble: Outcome) -> Ambiguity | None:
    """Krogh and Vedelsby's decomposition, which holds only for a weighted mean of all members."""
    members = [evidence.by_name[name] for name in ensemble.members]
    if evidence.classifies or not ensemble.averages or len(members) < 2:
        return None
    answers = (evidence.answers([outcome])[0] for outcome in (ensemble, *members))
    errors = [evidence.truth.mean(np.square(each - evidence.truth.y)) for each in answers]
    member_error = float(np.average(errors[1:], weights=ensemble.member_weights or None))
    if np.isnan(errors).any():
        return None
    return Ambiguity(member_error, member_error - errors[0], errors[0])
