"""Runs the graph under onnxruntime beside the model, on made-up rows."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import onnxruntime
import polars as pl

import voteql
from voteql.plugin import Array, Decision, Part
from voteql_onnx.inputs import Input
from voteql_onnx.translation import Translation

TOLERANCE = 1e-6
_TYPICAL_ROWS = 500
_PROBE_ROWS = 24
_ERRORS_ONLY = 3
_NEW_LEVEL = "a level that is new"
_YEAR = 365 * 86_400


def check(translation: Translation, model: voteql.Model) -> int:
    """How many rows were compared. Raises RunError unless they all agree."""
    columns = made_up(translation)
    with _quietly():
        try:
            expected = model.decide(_frame(translation.inputs, columns))
        except voteql.RunError:  # on a probe row, a steep model may overflow
            columns = {name: cells[-_TYPICAL_ROWS:] for name, cells in columns.items()}
            expected = model.decide(_frame(translation.inputs, columns))
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ERRORS_ONLY
    try:
        session = onnxruntime.InferenceSession(
            translation.content, options, providers=["CPUExecutionProvider"]
        )
        feed = {name: cells[:, None] for name, cells in columns.items()}
        found = session.run(list(translation.outputs.values()), feed)
    except Exception as failure:  # onnxruntime's errors have no class in common
        cause = f"onnxruntime {onnxruntime.__version__} cannot run the graph: {failure}"
        raise voteql.RunError(f"nothing was exported, as {cause}") from failure
    outputs = dict(zip(translation.outputs, found, strict=True))
    for name, wrong in differences(outputs, expected).items():
        if wrong.any():
            raise voteql.RunError(
                f"nothing was exported, as the graph's `{name}` differs from the model's on "
                f"{wrong.sum():,} of {len(wrong):,} made-up rows"
            )
    return len(expected.prediction)


def differences(outputs: Mapping[str, Array], expected: Decision) -> dict[str, Array]:
    """For each output, the rows on which it is wrong. A tied row need only be marked as one."""
    nowhere = np.zeros(len(expected.prediction), dtype=bool)
    tied, prediction = outputs.get("tied", nowhere), outputs["prediction"]
    blank = prediction == "" if prediction.dtype == object else prediction != prediction
    answered = ~tied & ~expected.rejected
    wrong = {
        "tied": expected.tied & ~tied,
        "rejected": ~tied & (outputs.get("rejected", blank) != expected.rejected),
    }
    if expected.classes is None:
        wrong["prediction"] = answered & _apart(prediction, expected.prediction)
    else:
        labels = expected.prediction.astype(str if prediction.dtype == object else prediction.dtype)
        wrong["prediction"] = answered & (prediction != labels)
    if "probabilities" in outputs:
        near = np.abs(outputs["probabilities"] - expected.scores) <= TOLERANCE
        wrong["probabilities"] = answered & ~near.all(axis=1)
    for name, bound in (("lower", expected.lower), ("upper", expected.upper)):
        if bound is not None:
            wrong[name] = answered & _apart(outputs[name], bound) if name in outputs else ~nowhere
    return wrong


def _apart(found: Array, expected: Array) -> Array:
    """Relative to each value, or to a typical one where that is larger."""
    sizes = np.abs(expected[np.isfinite(expected)])
    typical = np.median(sizes) if len(sizes) else 0.0
    return ~np.isclose(found, expected, TOLERANCE, TOLERANCE * typical, equal_nan=True)


def made_up(translation: Translation) -> dict[str, Array]:
    """The file's probe rows, which are odd, and then rows like those of training."""
    model, random = translation.model, np.random.default_rng(0)
    summaries = {part.name: part for part in model.walk() if part.format == "column_summary"}
    columns = {}
    for each in translation.inputs:
        odd = model.probes.get(each.name, _any_cells(each, _PROBE_ROWS, random))
        if (summary := summaries.get(each.name)) and summary.marks:
            typical = _like(summary, random)
        else:
            typical = _any_cells(each, _TYPICAL_ROWS, random)
        cells = np.append(odd, typical)
        columns[each.name] = _spelt(each, cells) if each.holds == "string" else cells
    for name, words in model.schema.missing:
        if name in columns:
            are_strings = columns[name].dtype == object
            blanks = (words if are_strings else model.schema.missing_numbers[name])[:_PROBE_ROWS]
            columns[name][-len(blanks) :] = blanks
    return columns


def _like(summary: Part, random: np.random.Generator) -> Array:
    """Its counts are of the cells below the first mark, on it, and so on, and last the blanks."""
    counts, marks = np.array(summary.counts), np.array(summary.marks)
    slots = random.choice(len(counts), _TYPICAL_ROWS, p=counts / counts.sum())
    low, high = (marks.take(at, mode="clip") for at in ((slots - 1) // 2, slots // 2))
    if summary.sort == "category":
        cells = np.where(slots == 0, -1, np.minimum(low + (slots % 2 == 0), high))
    else:
        cells = low + (high - low) * random.random(len(slots))
    return np.where(
        slots == len(counts) - 1, np.nan, np.round(cells) if summary.sort == "date" else cells
    )


def _any_cells(each: Input, rows: int, random: np.random.Generator) -> Array:
    """For a column of which the file says no more than its kind."""
    if each.holds == "string":
        cells = random.integers(-1, len(_levels(each)), rows).astype(float)
    elif each.holds == "date":
        cells = np.floor(random.uniform(20, 60, rows) * _YEAR)
    else:
        cells = np.round(10 ** random.uniform(-2, 4, rows), 2)
    return np.where(random.random(rows) < 0.05, np.nan, cells)


def _levels(each: Input) -> list[str]:
    """By their codes. An ordinal column's start from 1."""
    for column in each.readers:
        if "levels" in column.fields:
            return [""] * (column.format == "ordinal") + list(column.levels)
    return []


def _spelt(each: Input, codes: Array) -> Array:
    levels = _levels(each)
    words = np.array([*levels, "", _NEW_LEVEL], dtype=object)
    codes = np.where(codes < 0, -1, np.floor(codes) % max(1, len(levels)))
    return np.asarray(words[np.nan_to_num(codes, nan=len(levels)).astype(int)])


def _frame(inputs: list[Input], columns: Mapping[str, Array]) -> pl.DataFrame:
    series = []
    for each in inputs:
        cells = columns[each.name]
        if each.holds == "date":
            cells = np.round(cells * 1e6).astype("datetime64[us]")
        series.append(pl.Series(each.name, cells.tolist() if each.holds == "string" else cells))
    return pl.DataFrame(series)


@contextmanager
def _quietly() -> Iterator[None]:
    """Notes and warnings on made-up rows would only mislead."""

    def drop(record: logging.LogRecord) -> bool:
        return False

    logger = logging.getLogger("voteql")
    logger.addFilter(drop)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.removeFilter(drop)
