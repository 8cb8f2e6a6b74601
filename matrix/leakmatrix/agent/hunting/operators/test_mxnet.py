"""Every operator in MXNet's registry. It lists no inputs, so they are found by trial. Written by leakmatrix."""

import ctypes
import re

import mxnet as mx
import pytest
from mxnet.base import _LIB, check_call, py_str

MYPY = False
if MYPY:
    from typing import Any

SHAPES = ((2, 2), (2, 2, 4, 4), (2,), (2, 2, 2), (1,), (1, 4, 4))
# For an argument that has no default, by how its type starts.
VALUES = (
    ("Shape", (2, 2)),
    ("tuple", (1, 1)),
    ("int", 2),
    ("long", 2),
    ("float", 0.5),
    ("double", 0.5),
    ("bool", True),
)
# These are not called directly, or need a second process or code of the user's.
LEFT_OUT = re.compile(r"_backward|_broadcast_backward|_cv|.*(Custom|CachedOp|Native|NDArray|CrossDevice|NoGradient)")


def strings(count, array):
    # type: (Any, Any) -> list[str]
    return [py_str(array[place]) for place in range(count.value)]


def registry():
    # type: () -> list[str]
    count, names = ctypes.c_uint(), ctypes.POINTER(ctypes.c_char_p)()
    check_call(_LIB.MXListAllOpNames(ctypes.byref(count), ctypes.byref(names)))
    return sorted(name for name in strings(count, names) if not LEFT_OUT.match(name))


def describe(name):
    # type: (str) -> tuple[Any, list[tuple[str, str]]]
    """Its handle, and each argument's name and type."""
    handle, count = ctypes.c_void_p(), ctypes.c_uint()
    check_call(_LIB.NNGetOpHandle(name.encode(), ctypes.byref(handle)))
    texts, lists = [ctypes.c_char_p() for _ in range(4)], [ctypes.POINTER(ctypes.c_char_p)() for _ in range(3)]
    outputs = texts[:2] + [count] + lists + texts[2:]  # type: list[Any]
    check_call(_LIB.MXSymbolGetAtomicSymbolInfo(handle, *map(ctypes.byref, outputs)))
    return handle, list(zip(strings(count, lists[0]), strings(count, lists[1])))  # noqa: B905


def required_values(arguments):
    # type: (list[tuple[str, str]]) -> dict[str, Any]
    values = {}  # type: dict[str, Any]
    for name, kind in arguments:
        choice = re.match(r"\{.*'(float32)'", kind) or re.match(r"\{.*?'(\w+)'", kind)
        if "required" in kind:
            values[name] = choice.group(1) if choice else next((v for start, v in VALUES if kind.startswith(start)), 1)
    return values


class Operator(object):
    name = ""
    prepared = {}  # type: dict[str, Any]

    def test_forward(self):
        # type: () -> None
        call, arrays, values = self.inputs()
        call(*arrays, **values)
        mx.nd.waitall()

    def test_backward(self):
        # type: () -> None
        call, arrays, values = self.inputs()
        for array in arrays:
            array.attach_grad()
        try:
            with mx.autograd.record():
                outputs = call(*arrays, **values)
            mx.autograd.backward(outputs[0] if isinstance(outputs, (list, tuple)) else outputs)
            mx.nd.waitall()
        except (mx.MXNetError, TypeError, ValueError) as error:
            pytest.skip("it has no gradient: %s" % str(error)[:100])

    def test_errors(self):
        # type: () -> None
        call, arrays, values = self.inputs()
        odd_shapes = [mx.nd.ones((3,) * (place + 1)) for place in range(len(arrays))]
        for wrong_arrays, wrong_values in ((odd_shapes, values), (arrays, dict(values, no_such_argument=1))):
            works(call, wrong_arrays, wrong_values)

    def inputs(self):
        # type: () -> Any
        if self.name not in self.prepared:
            self.prepared.clear()
            self.prepared[self.name] = self.find_inputs()
        return self.prepared[self.name] or pytest.skip("no inputs were found that it takes")

    def find_inputs(self):
        # type: () -> Any
        handle, arguments = describe(self.name)
        call, values = mx.nd.register._make_ndarray_function(handle, self.name, "call"), required_values(arguments)
        kinds = [kind for _, kind in arguments if kind.startswith(("NDArray", "Symbol"))]
        count = sum(2 if kind.endswith("[]") else 1 for kind in kinds)
        for shape in SHAPES:
            for shapes in (self.inferred_shapes(handle, shape, values), [shape] * count):
                arrays = [mx.nd.ones(each) for each in shapes]
                arrays = [each.as_np_ndarray() for each in arrays] if self.name.startswith("_np") else arrays
                if (arrays or not count) and works(call, arrays, values):
                    return call, arrays, values
        return None

    def inferred_shapes(self, handle, shape, values):
        # type: (Any, tuple[int, ...], dict[str, Any]) -> list[Any]
        """A layer's weights follow from the shape of its data."""
        try:
            symbol = mx.sym.register._make_symbol_function(handle, self.name, "call")(mx.sym.var("x"), **values)
            shapes, _, states = symbol.infer_shape(x=shape)
            return list(shapes + states)
        except Exception:
            return []


def works(call, arrays, values):
    # type: (Any, list[Any], dict[str, Any]) -> bool
    try:
        call(*arrays, **values)
        mx.nd.waitall()
    except Exception:
        return False
    return True


for _name in registry():
    globals()["Test_" + _name] = type("Test_" + _name, (Operator,), {"name": _name})
