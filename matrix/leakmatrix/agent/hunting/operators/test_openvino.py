"""Every operator in OpenVINO's opsets. It lists no inputs, so they are found by trial. Written by leakmatrix."""

import importlib
import inspect
import itertools
import pkgutil
import re
import types

import numpy as np
import openvino
import pytest

MYPY = False
if MYPY:
    from typing import Any, Iterator

runtime = openvino if hasattr(openvino, "opset1") else importlib.import_module("openvino.runtime")
_found = (re.match(r"opset(\d+)$", each[1]) for each in pkgutil.iter_modules(runtime.__path__))
_numbers = sorted(int(each.group(1)) for each in _found if each)
opset = types.SimpleNamespace()  # each operator in its newest form; an opset that is still open lists only its own
for _number in _numbers:
    vars(opset).update(vars(importlib.import_module("%s.opset%d" % (runtime.__name__, _number))))
core = runtime.Core()

MOST_TRIED = 150  # for each kind of first input
FIRST_INPUTS = [np.ones(shape, kind) for kind in ("f4", "i4", "?") for shape in ((1, 4, 4, 4), (4, 4))]
FIRST_INPUTS += [np.ones((1, 4, 4), "f4"), np.ones(4, "i4"), np.ones((), "i4")]
CONSTANTS = [np.array(each) for each in ([1], 1, [1, 1], [0, 0, 0, 0], [1, 4, 4, 4], [0, 1, 3, 2])]
CONSTANTS += [np.ones(shape, "f4") for shape in ((), (4,), (4, 4, 1, 1))]
WORDS = ("f32", "i32", "constant", "max", "nearest", "sizes", "blocks_first", "erf", "half_to_even", "value", "valid")
ATTRIBUTES = (("list", [[1, 1], [0, 0], [0, 0, 0, 0]]), ("bool", [False]), ("float", [0.5]), ("int", [1, 2]))


class Input(object):
    """Becomes a parameter of the model."""

    def __init__(self, array):
        # type: (Any) -> None
        self.array = array


def candidates(parameter, first):
    # type: (Any, Any) -> list[Any]
    kind = str(parameter.annotation).lower()
    if "node" in kind:
        return [[Input(first)] * 2] if kind.startswith(("list", "typing.list")) else [Input(first)] + CONSTANTS
    return next((list(values) for word, values in ATTRIBUTES if word in kind and "str" not in kind), list(WORDS))


def trials(function):
    # type: (Any) -> Iterator[list[Any]]
    """For each first input, the likeliest values first."""
    parameters = inspect.signature(function).parameters.values()
    required = [each for each in parameters if each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD]
    for first in FIRST_INPUTS:
        choices = [candidates(each, first) for each in required]
        choices[:1] = [each[:1] for each in choices[:1]]
        places = itertools.islice(itertools.product(*(range(len(each)) for each in choices)), 100 * MOST_TRIED)
        for chosen in sorted(places, key=sum)[:MOST_TRIED]:
            yield [each[place] for each, place in zip(choices, chosen)]  # noqa: B905


def build(function, arguments):
    # type: (Any, list[Any]) -> tuple[Any, list[Any]]
    """The model, and an array for each of its inputs."""
    parameters, arrays = [], []

    def as_node(value):
        # type: (Any) -> Any
        if isinstance(value, Input):
            parameters.append(opset.parameter(list(value.array.shape), value.array.dtype))
            arrays.append(value.array)
            return parameters[-1]
        if isinstance(value, list):
            return list(map(as_node, value))
        return opset.constant(value) if isinstance(value, np.ndarray) else value

    return runtime.Model(function(*map(as_node, arguments)).outputs(), parameters), arrays


def compiled(model):
    # type: (Any) -> Any
    return core.compile_model(model, "CPU").create_infer_request()


def can_build(function, arguments):
    # type: (Any, list[Any]) -> bool
    try:
        build(function, arguments)
    except Exception:
        return False
    return True


class Operator(object):
    name = ""
    prepared = {}  # type: dict[str, Any]

    def test_build(self):
        # type: () -> None
        build(getattr(opset, self.name), self.arguments(True))

    def test_compile(self):
        # type: () -> None
        model, arrays = build(getattr(opset, self.name), self.arguments(True))
        compiled(model).infer(arrays)

    def test_infer(self):
        # type: () -> None
        arguments = self.arguments(True)
        if "request" not in self.prepared:
            model, arrays = build(getattr(opset, self.name), arguments)
            self.prepared["request"] = compiled(model), arrays
        request, arrays = self.prepared["request"]
        request.infer(arrays)

    def test_errors(self):
        # type: () -> None
        can_build(getattr(opset, self.name), self.arguments(False))

    def arguments(self, are_valid):
        # type: (bool) -> Any
        function, key = getattr(opset, self.name), "valid" if are_valid else "refused"
        if self.prepared.get("name") != self.name:
            self.prepared.clear()
            self.prepared["name"] = self.name
        if key not in self.prepared:
            self.prepared[key] = next(
                (each for each in trials(function) if can_build(function, each) == are_valid), None
            )
        return self.prepared[key] or pytest.skip("no %s inputs were found" % key)


for _name in dir(opset):
    if not _name.startswith("_") and inspect.isfunction(getattr(opset, _name)):
        globals()["Test_" + _name] = type("Test_" + _name, (Operator,), {"name": _name})
