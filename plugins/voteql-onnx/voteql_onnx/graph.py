"""An ONNX graph that is written with Python's operators.

Between operations every value is a matrix with a row for each of the table's, of doubles or of
flags. A constant has one row, which broadcasts.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from voteql.plugin import Array

ML = "ai.onnx.ml"
_OPSETS = {"": 21, ML: 5}  # the first in which trees can answer in double precision
_IR_VERSION = 10
ROWS = "rows"

Operand: TypeAlias = "Value | Array | float"


class Graph:
    """Equal operations on equal inputs are one node, so members share their preparation."""

    def __init__(self, reserved: Sequence[str]) -> None:
        """`reserved` has the names of the inputs."""
        self._prefix = "v"
        while any(name.startswith(self._prefix) for name in reserved):
            self._prefix += "_"
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._known: dict[bytes, list[Value]] = {}
        self.never = self.tensor(np.array([[False]]))
        self.always = self.tensor(np.array([[True]]))

    def input(self, name: str, element: int, description: str) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, element, [ROWS, 1], description))
        return Value(self, name)

    def output(self, name: str, value: Value, element: int, width: int | None = None) -> None:
        """Without a `width`, it is a vector."""
        value = self.for_each_row(value)
        if width is None:
            value = self.apply("Squeeze", value, self.integers([1]))
        self._nodes.append(helper.make_node("Identity", [value.name], [name]))
        shape: list[str | int] = [ROWS] if width is None else [ROWS, width]
        self._outputs.append(helper.make_tensor_value_info(name, element, shape))

    def tensor(self, array: Array) -> Value:
        tensor = numpy_helper.from_array(array)
        values, new = self._named(tensor.SerializeToString(), 1)
        if new:
            tensor.name = values[0].name
            self._constants.append(tensor)
        return values[0]

    def integers(self, numbers: Any) -> Value:
        return self.tensor(np.asarray(numbers, dtype=np.int64))

    def string(self, text: str) -> Value:
        return self.tensor(np.array([[text]], dtype=object))

    def value(self, operand: Operand) -> Value:
        # Never a scalar, which onnxruntime would fold into a product in single precision.
        if isinstance(operand, Value):
            return operand
        return self.tensor(np.atleast_2d(np.asarray(operand, dtype=np.float64)))

    def apply(self, operator: str, *operands: Operand, **attributes: Any) -> Value:
        return self.apply_for(1, operator, *operands, **attributes)[0]

    def apply_for(
        self, results: int, operator: str, *operands: Operand, **attributes: Any
    ) -> list[Value]:
        node = helper.make_node(
            operator, [self.value(it).name for it in operands], [], **attributes
        )
        values, new = self._named(node.SerializeToString(), results)
        if new:
            node.output.extend(value.name for value in values)
            self._nodes.append(node)
        return values

    def _named(self, content: bytes, count: int) -> tuple[list[Value], bool]:
        key = hashlib.sha256(content).digest()
        if new := key not in self._known:
            stem = f"{self._prefix}{len(self._known)}"
            self._known[key] = [Value(self, f"{stem}.{at}") for at in range(count)]
        return self._known[key], new

    @cached_property
    def _column_shape(self) -> Value:
        return self.apply("Shape", Value(self, self._inputs[0].name))

    def for_each_row(self, operand: Operand) -> Value:
        return self.apply("Expand", operand, self._column_shape)

    def side_by_side(self, blocks: Sequence[Value]) -> Value:
        if not blocks:
            return self.for_each_row(0.0).columns([])
        return blocks[0] if len(blocks) == 1 else self.apply("Concat", *blocks, axis=1)

    def finished(self, name: str) -> onnx.ModelProto:
        """Without what no output depends on."""
        needed, nodes = {output.name for output in self._outputs}, []
        for node in reversed(self._nodes):
            if not needed.isdisjoint(node.output):
                needed.update(node.input)
                nodes.append(node)
        constants = [each for each in self._constants if each.name in needed]
        graph = helper.make_graph(nodes[::-1], name, self._inputs, self._outputs, constants)
        opsets = [helper.make_opsetid(*each) for each in _OPSETS.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


@dataclass(frozen=True, eq=False)
class Value:
    graph: Graph
    name: str

    __array_ufunc__ = None  # so that `array * value` comes here

    def apply(self, operator: str, *others: Operand, **attributes: Any) -> Value:
        return self.graph.apply(operator, self, *others, **attributes)

    def __add__(self, other: Operand) -> Value:
        return self.apply("Add", other)

    def __sub__(self, other: Operand) -> Value:
        return self.apply("Sub", other)

    def __mul__(self, other: Operand) -> Value:
        return self.apply("Mul", other)

    def __truediv__(self, other: Operand) -> Value:
        return self.apply("Div", other)

    def __floordiv__(self, other: Operand) -> Value:
        return (self / other).apply("Floor")

    def __mod__(self, other: Operand) -> Value:
        return self - self // other * other

    def __matmul__(self, other: Operand) -> Value:
        return self.apply("MatMul", other)

    def __rsub__(self, other: Operand) -> Value:
        return self.graph.apply("Sub", other, self)

    def __rtruediv__(self, other: Operand) -> Value:
        return self.graph.apply("Div", other, self)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Value:
        return self.apply("Neg")

    def __abs__(self) -> Value:
        return self.apply("Abs")

    def __lt__(self, other: Value | float) -> Value:
        return self.apply("Less", other)

    def __le__(self, other: Value | float) -> Value:
        return self.apply("LessOrEqual", other)

    def __gt__(self, other: Value | float) -> Value:
        return self.apply("Greater", other)

    def __ge__(self, other: Value | float) -> Value:
        return self.apply("GreaterOrEqual", other)

    def equals(self, other: Operand) -> Value:
        return self.apply("Equal", other)

    def is_blank(self) -> Value:
        return self.apply("IsNaN")

    # Flags that are known in advance make no nodes, so a graph holds only what can happen.

    def __bool__(self) -> bool:
        raise TypeError("a value is not known until the graph runs")

    @property
    def is_possible(self) -> bool:
        return self is not self.graph.never

    def __invert__(self) -> Value:
        never, always = self.graph.never, self.graph.always
        return always if self is never else never if self is always else self.apply("Not")

    def __and__(self, other: Value) -> Value:
        return self._logic("And", other, neutral=self.graph.always)

    def __or__(self, other: Value) -> Value:
        return self._logic("Or", other, neutral=self.graph.never)

    def _logic(self, operator: str, other: Value, neutral: Value) -> Value:
        if self is neutral or other is ~neutral:
            return other
        if other is neutral or self is ~neutral or self is other:
            return self
        return self.apply(operator, other)

    def choose(self, if_set: Operand, otherwise: Operand) -> Value:
        if self is self.graph.never or self is self.graph.always:
            return self.graph.value(if_set if self.is_possible else otherwise)
        return self.apply("Where", if_set, otherwise)

    def as_number(self) -> Value:
        return self.apply("Cast", to=TensorProto.DOUBLE)

    def as_index(self) -> Value:
        return self.apply("Cast", to=TensorProto.INT64)

    def columns(self, positions: Any) -> Value:
        return self.apply("Gather", self.graph.integers(positions), axis=1)

    def across(self, reduction: str, axis: int = 1, keep: bool = True) -> Value:
        """The `Sum`, `Max` or `Min` of each row."""
        return self.apply(f"Reduce{reduction}", self.graph.integers([axis]), keepdims=int(keep))
