"""ONNX graphs written as arithmetic.

A tensor here is a table of floats with a row for each case: a single number is a column, a truth is 0 or 1,
and a set of tiles has a column a tile. So `a * b` is also "and", and `.sum()` counts a set.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def _operator(op: str, *, flipped: bool = False) -> Any:
    return lambda a, b: Tensor(op, b, a) if flipped else Tensor(op, a, b)


def _comparison(op: str) -> Any:
    return lambda a, b: Tensor(op, a, b).floats()


def _reduction(op: str) -> Any:
    return lambda a, keep=True: Tensor(op, a, axes=(1,), keepdims=int(keep))


class Tensor:
    """An operator, with its inputs and attributes. Nothing is computed: `graph_of` writes it down."""

    __array_ufunc__ = None  # so that array * tensor comes here

    def __init__(self, op: str, *inputs: Any, **attributes: Any) -> None:
        self.op = op
        self.inputs = inputs
        self.attributes = attributes

    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__ = _operator("Sub")
    __rsub__ = _operator("Sub", flipped=True)
    __truediv__ = _operator("Div")
    __rtruediv__ = _operator("Div", flipped=True)
    __eq__ = _comparison("Equal")
    __gt__ = _comparison("Greater")
    __lt__ = _comparison("Less")
    __matmul__ = _operator("MatMul")
    at_least = _operator("Max")
    at_most = _operator("Min")
    max = _reduction("ReduceMax")
    min = _reduction("ReduceMin")
    prod = _reduction("ReduceProd")

    def __invert__(self) -> "Tensor":
        return 1 - self

    def __bool__(self) -> bool:
        raise TypeError("a tensor has no value yet; use where()")

    def __getitem__(self, columns: slice) -> "Tensor":
        return Tensor("Slice", self, ints(columns.start), ints(columns.stop), ints(1))

    def sum(self) -> "Tensor":
        return Tensor("ReduceSum", self, ints(1))

    def floats(self) -> "Tensor":
        return Tensor("Cast", self, to=TensorProto.FLOAT)

    def integers(self) -> "Tensor":
        return Tensor("Cast", self, to=TensorProto.INT64)

    def at(self, columns: "Tensor") -> "Tensor":
        """Each row's own choice of columns."""
        return Tensor("GatherElements", self, columns.integers(), axis=1)

    def columns(self, columns: np.ndarray) -> "Tensor":
        """The same choice of columns from every row."""
        return Tensor("Gather", self, columns.astype(np.int64), axis=1)

    def with_axis(self, axis: int) -> "Tensor":
        return Tensor("Unsqueeze", self, ints(axis))

    def without_axis(self, axis: int) -> "Tensor":
        return Tensor("Squeeze", self, ints(axis))

    def largest(self, how_many: int) -> tuple["Tensor", "Tensor"]:
        """Each row's largest entries, in falling order, and their columns."""
        values, columns = (Tensor("TopK", self, ints(how_many), axis=1, output=i) for i in (0, 1))
        return values, columns.floats()


def ints(value: int) -> np.ndarray:
    return np.array([value], np.int64)


def where(truth: Tensor, then: Tensor | float, otherwise: Tensor | float) -> Tensor:
    return Tensor("Where", Tensor("Cast", truth, to=TensorProto.BOOL), then, otherwise)


def look_up(table: np.ndarray, index: Tensor) -> Tensor:
    """From a list, an entry for each index. From a matrix, the row for a column of indexes."""
    found = Tensor("Gather", table.astype(np.float32), index.integers())
    return found.without_axis(1) if table.ndim == 2 else found


def join(parts: Sequence[Tensor]) -> Tensor:
    return Tensor("Concat", *parts, axis=1)


def interleave(width: int, parts: Sequence[Tensor]) -> Tensor:
    """The first column of every part, then the second of every part, and so on."""
    return join(parts).columns(np.arange(width * len(parts)).reshape(-1, width).T.ravel())


class Loop:
    """A loop over the ones in each row of a mask. Its body works on a new table, with a row for each."""

    def __init__(self, mask: Tensor, width: int) -> None:
        self.mask = mask
        # Runtimes disagree about empty tensors, so an empty row gets one pass, whose result is dropped.
        found = Tensor("NonZero", mask + ~mask.max() * (np.arange(width) == 0))
        self._rows = Tensor("Gather", found, np.array(0, np.int64))
        self._places = Tensor("Transpose", found)
        self.column = self._places[1:2].floats()

    def bring(self, outer: Tensor) -> Tensor:
        """A tensor from outside the loop, for use in the body."""
        return Tensor("Gather", outer, self._rows)

    def results(self, inner: Tensor, elsewhere: float = 0) -> Tensor:
        """A column from the body, laid out like the mask."""
        laid_out = Tensor("ScatterND", self.mask, self._places, inner.without_axis(1))
        return where(self.mask, laid_out, elsewhere)


def graph_of(
    name: str,
    inputs: Sequence[onnx.ValueInfoProto],
    outputs: Sequence[onnx.ValueInfoProto],
    tensors: Mapping[str, Tensor],
) -> onnx.GraphProto:
    """The graph that computes each output as the tensor of that name. Equal parts are computed once.

    `Tensor("Input", name=...)` stands for an input. Constants are float32, except for arrays of int64.
    """
    nodes: dict[tuple, onnx.NodeProto] = {}
    constants: dict[tuple, TensorProto] = {}
    names: dict[int, str] = {}

    def write(value: Any) -> str:
        if not isinstance(value, Tensor):
            is_index = isinstance(value, np.ndarray) and value.dtype == np.int64
            array = np.asarray(value, np.int64 if is_index else np.float32)
            constant = numpy_helper.from_array(array, f"c{len(constants)}")
            return constants.setdefault((is_index, array.shape, array.tobytes()), constant).name
        if value.op == "Input":
            return value.attributes["name"]
        if id(value) not in names:
            operands = [write(each) for each in value.inputs]
            attributes = dict(value.attributes)
            output = attributes.pop("output", 0)
            results = [f"t{len(nodes)}", f"i{len(nodes)}"][: 1 + (value.op == "TopK")]
            # Without names for its nodes, ONNX Runtime 1.19 to 1.21 refuse the graph.
            node = helper.make_node(value.op, operands, results, f"{value.op}_{len(nodes)}", **attributes)
            key = (value.op, *operands, *attributes.items())
            names[id(value)] = nodes.setdefault(key, node).output[output]
        return names[id(value)]

    last = [
        helper.make_node("Identity", [write(tensors[each.name])], [each.name], each.name) for each in outputs
    ]
    return helper.make_graph([*nodes.values(), *last], name, inputs, outputs, list(constants.values()))
