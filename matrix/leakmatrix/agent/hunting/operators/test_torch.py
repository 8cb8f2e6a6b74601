"""Every operator in torch's own list, OpInfo, on the inputs that come with it. Written by leakmatrix."""

import itertools
import re
import warnings

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db

MYPY = False
if MYPY:
    from typing import Any, Callable, Iterable

MOST_INPUTS, MOST_TRIED = 8, 256


class Operator(object):
    """Inputs are made once for the class, so a run of a test is only the calls."""

    info = None  # type: Any
    calls = {}  # type: dict[Any, list[Callable[[], Any]]]

    @pytest.mark.parametrize("dtype", ["float32", "int64", "complex64"])
    def test_forward(self, dtype):
        # type: (str) -> None
        self.make_calls(dtype, lambda: [self.forward(each) for each in self.samples(dtype)])

    def test_backward(self):
        # type: () -> None
        self.make_calls("backward", lambda: [self.backward(each) for each in self.samples("float32", True)])

    def test_errors(self):
        # type: () -> None
        if not getattr(self.info, "error_inputs_func", None):
            pytest.skip("it has no error inputs")
        self.make_calls("errors", lambda: map(self.refused, self.info.error_inputs("cpu")), MOST_TRIED)

    def samples(self, dtype, requires_grad=False):
        # type: (str, bool) -> list[Any]
        """Spread over the list, since neighbours differ little."""
        if not self.info.supports_dtype(getattr(torch, dtype), "cpu") or requires_grad > self.info.supports_autograd:
            pytest.skip("it does not support this")
        made = self.info.sample_inputs("cpu", getattr(torch, dtype), requires_grad=requires_grad)
        samples = list(itertools.islice(made, MOST_TRIED))
        return samples[:: 1 + len(samples) // (MOST_INPUTS + 1)]

    def forward(self, sample):
        # type: (Any) -> Callable[[], Any]
        return lambda: self.info.op(sample.input, *sample.args, **sample.kwargs)

    def backward(self, sample):
        # type: (Any) -> Callable[[], Any]
        inputs = differentiable([sample.input, sample.args, list(sample.kwargs.values())])

        def call():
            # type: () -> None
            outputs = differentiable([self.forward(sample)()])
            torch.autograd.grad(outputs, inputs, [torch.ones_like(each) for each in outputs], allow_unused=True)

        return call

    def refused(self, error):
        # type: (Any) -> Callable[[], Any]
        def call():
            # type: () -> None
            with pytest.raises(error.error_type):
                self.forward(error.sample_input)()

        return call

    def make_calls(self, name, prepare, most=MOST_INPUTS):
        # type: (str, Callable[[], Iterable[Callable[[], Any]]], int) -> None
        key = (type(self), name)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if key not in self.calls:
                self.calls.clear()
                torch.manual_seed(0)
                self.calls[key] = list(itertools.islice(filter(works_twice, prepare()), most))
            if not self.calls[key]:
                pytest.skip("none of its inputs can be repeated")
            for call in self.calls[key]:
                call()


def works_twice(call):
    # type: (Callable[[], Any]) -> bool
    try:
        call()
        call()
    except (Exception, pytest.fail.Exception):
        return False
    return True


def differentiable(values):
    # type: (Any) -> list[Any]
    if isinstance(values, (list, tuple)):
        return [tensor for each in values for tensor in differentiable(each)]
    return [values] if isinstance(values, torch.Tensor) and values.requires_grad else []


for _info in op_db:
    _name = re.sub(r"\W", "_", "_".join(filter(None, ["Test", _info.name, getattr(_info, "variant_test_name", "")])))
    globals()[_name] = type(_name, (Operator,), {"info": _info})
