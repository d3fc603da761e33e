"""`embed`: text as a sentence model's vectors, summed up in a few columns."""

from __future__ import annotations

import hashlib
import itertools
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from voteql.plugin import (
    Array,
    Feature,
    FittedStep,
    Format,
    Needs,
    Option,
    Step,
    Stored,
    Texts,
    TextsByColumn,
    Training,
    are_positions,
    hookimpl,
    is_array,
    options,
    parallel_map,
    require,
    ridge_scores,
    weighted_average,
)

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_NETWORK, _TOKENIZER = "onnx/model.onnx", "tokenizer.json"
_MOST_TOKENS = 8_192
_TOKENS_PER_BATCH = 512
_CHARACTERS_PER_TOKEN = 50  # more than any text has, so that a long one is not tokenised in vain
_USUAL_COMPONENTS, _ROWS_PER_COMPONENT = 24, 200


@dataclass(frozen=True)
class SentenceModel(Stored):
    source: str  # a repository of the hub, or a folder
    is_folder: bool
    revision: str  # a commit, or a digest of the folder's files
    tokens: int

    def check(self) -> None:
        require(1 <= self.tokens <= _MOST_TOKENS, "it reads too many tokens")

    def files(self) -> tuple[Path, Path]:
        if not self.is_folder:
            return _hub_files(self.source, self.revision)
        if _digest(Path(self.source)) != self.revision:
            raise ValueError(f"the sentence model in {self.source} has changed since training")
        return _folder_files(Path(self.source))

    def vectors(self, texts: Texts, cells: Array) -> Array:
        """Of unit length, or zeros for a blank."""
        rows = texts.remember(self, lambda: _encoder(self).embed(texts.distinct))
        return np.array([rows[at] for at in texts.positions(cells)], dtype=float)


def _hub_files(repository: str, revision: str) -> tuple[Path, Path]:
    from huggingface_hub import hf_hub_download

    try:
        tokenizer = Path(hf_hub_download(repository, _TOKENIZER, revision=revision))
        commit = tokenizer.parent.name
        return Path(hf_hub_download(repository, _NETWORK, revision=commit)), tokenizer
    except Exception as failure:
        cause = str(failure).strip().splitlines()[0]
        raise ValueError(
            f"`{repository}` is no folder, and cannot be fetched: {cause}"
        ) from failure


def _folder_files(folder: Path) -> tuple[Path, Path]:
    network, tokenizer = folder / _NETWORK, folder / _TOKENIZER
    if not (network.is_file() and tokenizer.is_file()):
        raise ValueError(f"the folder {folder} must hold {_NETWORK} and {_TOKENIZER}")
    return network, tokenizer


def _digest(folder: Path) -> str:
    return _digest_of(*((path, path.stat().st_mtime_ns) for path in _folder_files(folder)))


@lru_cache(maxsize=16)
def _digest_of(*dated_files: tuple[Path, int]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path, _ in dated_files)).hexdigest()


class _Encoder:
    def __init__(self, model: SentenceModel) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        network, vocabulary = model.files()
        tokenizer = Tokenizer.from_file(str(vocabulary))
        tokenizer.padding, tokenizer.truncation = None, Truncation(model.tokens)
        self._tokenizer = tokenizer.compile()
        self._characters = model.tokens * _CHARACTERS_PER_TOKEN
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = settings.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(network, settings, ["CPUExecutionProvider"])
        # Shared by a run's columns and tables, and forgotten with them.
        self._known: WeakValueDictionary[str, Array] = WeakValueDictionary()

    def embed(self, texts: list[str]) -> list[Array]:
        found = {text: vector for text in texts if (vector := self._known.get(text)) is not None}
        tokens = {
            text: self._tokenizer.encode(text[: self._characters]).ids or [0]
            for text in texts
            if text not in found
        }
        # A batch has texts of one length: padding would cost time, and change the last digits.
        batches = []
        by_length = sorted(tokens, key=lambda text: len(tokens[text]))
        for length, group in itertools.groupby(by_length, lambda text: len(tokens[text])):
            alike, step = list(group), max(1, _TOKENS_PER_BATCH // length)
            batches += [alike[start : start + step] for start in range(0, len(alike), step)]
        vectors = parallel_map(lambda batch: self._run([tokens[it] for it in batch]), batches)
        for text, vector in zip(itertools.chain(*batches), itertools.chain(*vectors), strict=True):
            found[text] = self._known[text] = vector if text else np.zeros_like(vector)
        return [found[text] for text in texts]

    def _run(self, tokens: list[list[int]]) -> Array:
        ids = np.array(tokens, dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        inputs = {each.name: given[each.name] for each in self._session.get_inputs()}
        output = self._session.run(None, inputs)[0]
        pooled = output.mean(axis=1) if output.ndim == 3 else output
        return np.asarray(pooled / np.linalg.norm(pooled, axis=1, keepdims=True).clip(1e-12))


@lru_cache(maxsize=2)
def _encoder(model: SentenceModel) -> _Encoder:
    return _Encoder(model)


@dataclass(frozen=True)
class Embedded(Stored):
    """The other columns first, then each text column's vector along that column's axes."""

    model: SentenceModel
    others: Array
    columns: tuple[tuple[int, str, Array], ...]  # a position, a name, and (dimensions, axes)

    def check(self) -> None:
        read = np.array([column for column, _, _ in self.columns], int)
        require(are_positions(self.others) and are_positions(read), "its columns are not distinct")
        require(all(is_array(it[2], None, None) for it in self.columns), "its axes are unsound")

    def transform_text(self, X: Array, texts: TextsByColumn) -> Array:
        parts = [X[:, self.others]]
        for column, name, axes in self.columns:
            if texts[name].made_up:  # the network's last digits vary by machine
                vectors = np.full((len(X), len(axes)), len(axes) ** -0.5)
            else:
                vectors = self.model.vectors(texts[name], X[:, column])
            parts.append(vectors @ axes)
        return np.hstack(parts)


def _pinned(
    source: tuple[str, str | None] | str, revision: str | None, tokens: int
) -> SentenceModel:
    if isinstance(source, tuple):
        return SentenceModel(source[0], True, _digest(Path(source[0])), tokens)
    revision = revision or (DEFAULT_REVISION if source == DEFAULT_MODEL else "main")
    return SentenceModel(source, False, _hub_files(source, revision)[1].parent.name, tokens)


def _principal_axes(vectors: Array, weights: Array | None, count: int) -> Array:
    centred = vectors - weighted_average(vectors, weights)
    weighted = centred if weights is None else centred * weights[:, None]
    variances, axes = np.linalg.eigh(centred.T @ weighted)
    # An axis of no variance is rounding error, which scaling would blow up.
    return np.asarray(axes[:, variances > 1e-8 * variances[-1]][:, ::-1][:, :count])


def _fit(
    training: Training,
    model: Any,
    revision: str | None,
    tokens: int,
    components: int | str,
    alpha: float,
) -> FittedStep:
    features, X = training.features, training.X
    others = [at for at, each in enumerate(features) if each.kind != "text"]
    if len(others) == len(features):
        return FittedStep(None)
    pinned = _pinned(model, revision, tokens)
    if isinstance(components, str):
        components = min(_USUAL_COMPONENTS, len(X) // _ROWS_PER_COMPONENT)
    made, outputs, columns = [features[at] for at in others], [X[:, others]], []
    for column, (name, kind) in enumerate(features):
        if kind == "text":
            vectors = pinned.vectors(training.texts[name], X[:, column])
            slopes, scores = ridge_scores(training, vectors, alpha)
            axes = _principal_axes(vectors, training.weights, components)
            columns.append((column, name, np.hstack([slopes, axes])))
            outputs += [scores, vectors @ axes]
            made += [Feature(name, "number")] * (scores.shape[1] + axes.shape[1])
    transformer = Embedded(pinned, np.array(others, np.intp), tuple(columns))
    return FittedStep(transformer, tuple(made), np.hstack(outputs))


def _with_digest(source: str) -> tuple[str, str | None] | str:
    """A folder's digest is part of the option, so that the cache notices another model in it."""
    if not Path(source).is_dir():
        return source
    try:
        return source, _digest(Path(source))
    except ValueError:  # the fit reports it
        return source, None


_NAME = options.Kind("a name in quotes", lambda value: isinstance(value, str))
_SOURCE = options.Kind("a repository or a folder, in quotes", _NAME.accepts, _with_digest)
EMBED = Step(
    name="embed",
    summary="text becomes scores and main components of a sentence model's vectors",
    options=(
        Option(
            "model", _SOURCE, DEFAULT_MODEL, "a repository of the Hugging Face hub, or a folder"
        ),
        Option("revision", _NAME | options.NONE, None, "the repository's commit, branch or tag"),
        Option("tokens", options.whole(8, _MOST_TOKENS), 256, "how much of a text is read"),
        Option(
            "components",
            options.whole(0) | options.one_of("auto"),
            "auto",
            "how many principal components; auto, one for 200 rows, up to 24",
        ),
        Option("alpha", options.POSITIVE, 2.0, "the linear model's penalty"),
    ),
    positional="model",
    modules=("onnxruntime", "tokenizers"),
    fit=_fit,
    needs=Needs(numbers=False, no_gaps=False, no_text=False),
    provides=("no_text",),
    keeps_names=True,
    fits_target=False,
)


@hookimpl
def voteql_steps() -> list[Step]:
    return [EMBED]


@hookimpl
def voteql_formats() -> list[Format]:
    return [
        Format.of("embeddings.embedded", Embedded),
        Format.of("embeddings.sentence_model", SentenceModel),
    ]
