"""A whole model as one graph: its inputs, its answers, and the outputs that are made of them."""

from __future__ import annotations

import json
import logging
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, helper

import voteql
from voteql.plugin import Array, Part
from voteql_onnx.answer import Answer
from voteql_onnx.graph import Graph, Value
from voteql_onnx.inputs import Input, Reader, inputs_of
from voteql_onnx.models import answered
from voteql_onnx.refusal import refusal

_LARGEST_FILE = 2**31 - 1  # that protobuf can hold
_log = logging.getLogger("voteql")


@dataclass(frozen=True)
class Translation:
    model: Part
    content: bytes
    inputs: list[Input]
    outputs: dict[str, str]  # what each is called in the graph


def translate(model: Part) -> Translation:
    schema = model.schema
    _check_tables(model)
    if not (inputs := inputs_of(schema)):
        raise refusal("a model that reads no column")
    graph = Graph(schema.inputs)
    reader = Reader(graph, inputs, schema)
    answer = answered(model.fitted, reader.rows)
    _note_units(inputs)
    names = {}
    for role, (value, element, width) in _outputs(model, answer, reader).items():
        names[role] = _free_name(role, schema.inputs)
        graph.output(names[role], value, element, width)
    proto = graph.finished(model.name)
    proto.producer_name, proto.producer_version = "voteql", voteql.__version__
    classes = {"classes": json.dumps(_labels(model).tolist())} if schema.classes else {}
    helper.set_model_props(proto, {"spec": model.spec, **classes})
    if proto.ByteSize() > _LARGEST_FILE:
        raise refusal("a model of over 2 GB", "fit fewer or smaller trees")
    return Translation(model, proto.SerializeToString(), inputs, names)


def _check_tables(model: Part) -> None:
    """Those of saved members too."""
    schemas = [part for part in model.walk() if part.format == "schema"]
    if any(schema.crowd for schema in schemas):
        raise refusal("a model of a long table, under `votes`,", "serve it from Python")
    if any(part.format == "worded" for part in model.walk()):
        texts = [it.name for schema in schemas for it in schema.features if it.format == "text"]
        names = ", ".join(f"`{name}`" for name in dict.fromkeys(texts))
        cure = "name each such column in `drop` or in `categorical`, and fit again"
        raise refusal(f"the step `words`, which reads free text in {names},", cure)


def _outputs(
    model: Part, answer: Answer, reader: Reader
) -> dict[str, tuple[Value, int, int | None]]:
    """Each one's value, type of element and width."""
    graph, unreadable = answer.prediction.graph, reader.unreadable
    rejected = answer.rejected | unreadable
    shows_rejection = answer.rejected.is_possible or reader.expects_unreadable
    outputs: dict[str, tuple[Value, int, int | None]] = {}
    if not model.schema.classes:
        outputs["prediction"] = rejected.choose(np.nan, answer.prediction), TensorProto.DOUBLE, None
    else:
        labels, places = _labels(model), answer.prediction
        if labels.dtype == object:
            labels, places = np.append(labels, ""), rejected.choose(len(labels), places)
        else:
            shows_rejection = True  # such a label has no blank
        chosen = graph.tensor(labels).apply("Gather", places.as_index())
        outputs["prediction"] = chosen, helper.np_dtype_to_tensor_dtype(labels.dtype), None
    if model.gives in ("probabilities", "shares") and answer.scores is not None:
        scores = unreadable.choose(np.nan, answer.scores)
        outputs["probabilities"] = scores, TensorProto.DOUBLE, len(model.labels)
    if shows_rejection:
        outputs["rejected"] = rejected, TensorProto.BOOL, None
    if (tied := answer.tied | answer.drawn | answer.swayed).is_possible:
        outputs["tied"] = tied & ~unreadable, TensorProto.BOOL, None
    for role, bound in (("lower", answer.lower), ("upper", answer.upper)):
        if bound is not None:
            outputs[role] = unreadable.choose(np.nan, bound), TensorProto.DOUBLE, None
    return outputs


def _labels(model: Part) -> Array:
    """Numbers and flags keep their type, and any other labels are strings."""
    labels = np.array(model.labels.tolist())
    return labels if labels.dtype.kind in "bif" else model.labels.astype(str).astype(object)


def _free_name(role: str, columns: tuple[str, ...]) -> str:
    """In ONNX an input and an output cannot share a name."""
    name = role
    while name in columns:
        name += "_"
    if name != role:
        _log.warning(f"`{role}` is a column, so that output is `{name}`")
    return name


def _note_units(inputs: list[Input]) -> None:
    for each in inputs:
        for column in (it for it in each.readers if it.fields.get("part_of")):
            unit = each.readers[0].unit
            _log.warning(f"the graph takes `{each.name}` in `{unit}`, and none in `{column.unit}`")
