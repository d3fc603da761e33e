"""`words`: each text column becomes a linear model's scores, its main topics and its length.

The sparse matrix of terms never leaves this step, so every learner can use what it gives.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voteql.builtin.steps.words.terms import LONGEST_NGRAM, Sparse, Unit, Vocabulary
from voteql.plugin import (
    Array,
    Feature,
    FittedStep,
    Needs,
    Option,
    Step,
    Stored,
    Texts,
    TextsByColumn,
    Training,
    are_positions,
    is_array,
    limits,
    options,
    require,
    ridge_scores,
)

_MOST_TOPICS = 1_000
_SHORT_TEXT_WORDS = 25  # in longer texts, characters cost five times as much and add little
_SAMPLE_TEXTS = 1_000
_TOPIC_ROWS = 5_000
_USUAL_TOPICS = 24
_ROWS_PER_TOPIC = 200  # on small tables, more topics are mostly noise
_MARGIN = 0.25  # of a range in training, on each side


@dataclass(frozen=True)
class TermProjection(Stored):
    """What one text column becomes: its TF-IDF row times `axes`, and then its length."""

    name: str
    vocabularies: tuple[Vocabulary, ...]
    axes: Array  # (terms of all the vocabularies, outputs)
    # The lowest and highest that the topics and the length may be. Texts of one kind hardly differ
    # in some of those, so a text of another kind would send a linear model far off.
    ranges: Array
    blank: Array  # what a blank becomes: the mean, unless training had blanks to learn from

    def check(self) -> None:
        terms = sum(len(each.terms) for each in self.vocabularies)
        require(is_array(self.axes, terms, None), "its axes do not match its terms")
        require(self.axes.shape[1] <= limits.CLASSES + _MOST_TOPICS, "it has too many axes")
        require(is_array(self.blank, self.axes.shape[1] + 1), "its blank does not match its axes")
        fits = is_array(self.ranges, 2, None) and 0 < self.ranges.shape[1] <= len(self.blank)
        require(fits, "its ranges do not match its axes")

    @cached_property
    def _precise_axes(self) -> Array:
        return self.axes.astype(float)  # sums in single precision would vary by machine

    def apply(self, texts: Texts, cells: Array) -> Array:
        projected = _tf_idf(self.vocabularies, texts, cells) @ self._precise_axes
        lengths = _log_lengths(texts, cells)
        outputs = np.column_stack([projected, lengths])
        bounded = outputs[:, -self.ranges.shape[1] :]
        np.clip(bounded, *self.ranges, out=bounded)
        outputs[lengths == 0] = self.blank
        return outputs


@dataclass(frozen=True)
class Worded(Stored):
    """The other columns first, then what each projection makes of its column."""

    others: Array
    projections: tuple[tuple[int, TermProjection], ...]

    def check(self) -> None:
        read = np.array([column for column, _ in self.projections], int)
        distinct = are_positions(self.others) and are_positions(read)
        require(distinct, "its columns are not distinct positions")

    def transform_text(self, X: Array, texts: TextsByColumn) -> Array:
        made = [each.apply(texts[each.name], X[:, column]) for column, each in self.projections]
        return np.hstack([X[:, self.others], *made])


def _tf_idf(vocabularies: tuple[Vocabulary, ...], texts: Texts, cells: Array) -> Sparse:
    from scipy import sparse

    parts = [each.tf_idf(texts, cells) for each in vocabularies]
    if len(parts) < 2:
        return parts[0] if parts else sparse.csr_array((len(cells), 0), dtype=np.float32)
    return sparse.hstack(parts, format="csr") * len(parts) ** -0.5


def _log_lengths(texts: Texts, cells: Array) -> Array:
    return np.log1p(list(map(len, texts.read(cells))))


def _are_short(texts: Texts, cells: Array) -> bool:
    """Spaces are counted, so a script without them always gets its n-grams of characters."""
    sample = [text for text in texts.read(cells[:: len(cells) // _SAMPLE_TEXTS + 1]) if text]
    return sum(len(text.split()) for text in sample) <= _SHORT_TEXT_WORDS * len(sample)


def _vocabularies(
    texts: Texts, cells: Array, ngrams: int, characters: bool | str, terms: int
) -> tuple[Vocabulary, ...]:
    wanted: dict[Unit, tuple[int, int]] = {"word": (1, ngrams)}
    if _are_short(texts, cells) if characters == "auto" else characters:
        wanted["char_wb"] = (2, 4)
    learned = (Vocabulary.learn(texts, cells, *each, terms) for each in wanted.items())
    return tuple(each for each in learned if len(each.terms))


def _topics(X: Sparse, count: int | str, seed: int) -> Array:
    """(terms, topics): the directions in which the texts differ most."""
    from sklearn.utils.extmath import randomized_svd

    if isinstance(count, str):
        count = min(_USUAL_TOPICS, X.shape[0] // _ROWS_PER_TOPIC)
    sample = X[:: X.shape[0] // _TOPIC_ROWS + 1]
    if not (count := min(count, *sample.shape)):
        return np.zeros((X.shape[1], 0), np.float32)
    _, lengths, axes = randomized_svd(sample, count, n_iter=2, random_state=seed)
    return np.asarray(axes[lengths > 1e-3 * lengths[0]].T)


def _fit(
    training: Training,
    ngrams: int,
    characters: bool | str,
    terms: int,
    topics: int | str,
    alpha: float,
) -> FittedStep:
    features = training.features
    others = [at for at, each in enumerate(features) if each.kind != "text"]
    if len(others) == len(features):
        return FittedStep(None)
    made, outputs, projections = [features[at] for at in others], [training.X[:, others]], []
    for column, (name, kind) in enumerate(features):
        if kind != "text":
            continue
        texts, cells = training.texts[name], training.X[:, column]
        vocabularies = _vocabularies(texts, cells, ngrams, characters, terms)
        X = _tf_idf(vocabularies, texts, cells)
        slopes, scores = ridge_scores(training, X, alpha)
        axes = _topics(X, topics, training.seed)
        lengths = _log_lengths(texts, cells)
        traits = np.column_stack([X @ axes, lengths])
        outputs.append(np.column_stack([scores, traits]))
        made += [Feature(name, "number")] * outputs[-1].shape[1]
        margins = _MARGIN * np.ptp(traits, axis=0)
        ranges = np.array([traits.min(axis=0) - margins, traits.max(axis=0) + margins])
        blank = outputs[-1].mean(axis=0) if lengths.all() else np.zeros(outputs[-1].shape[1])
        projection = TermProjection(name, vocabularies, np.hstack([slopes, axes]), ranges, blank)
        projections.append((column, projection))
    transformer = Worded(np.array(others, dtype=np.intp), tuple(projections))
    return FittedStep(transformer, tuple(made), np.hstack(outputs))


WORDS = Step(
    name="words",
    summary="text becomes a linear model's scores, its topics and its length (added where needed)",
    options=(
        Option("ngrams", options.whole(1, LONGEST_NGRAM), 2, "the most words in a term"),
        Option(
            "characters",
            options.FLAG | options.one_of("auto"),
            "auto",
            "runs of 2 to 4 characters are terms too; auto, in short texts",
        ),
        Option("terms", options.whole(), 50_000, "the most terms of words, and of characters"),
        Option(
            "topics",
            options.whole(0, _MOST_TOPICS) | options.one_of("auto"),
            "auto",
            "how many SVD components; auto, one for 200 rows, up to 24",
        ),
        Option("alpha", options.POSITIVE, 2.0, "the linear model's penalty"),
    ),
    fit=_fit,
    modules=("scipy.sparse.linalg", "sklearn.feature_extraction.text"),
    needs=Needs(numbers=False, no_gaps=False, no_text=False),
    provides=("no_text",),
    keeps_names=True,
    fits_target=False,
)
