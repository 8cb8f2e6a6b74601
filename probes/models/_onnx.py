"""Writes an ONNX model of one node as protobuf, so that the probes need no package beside onnxruntime."""

from typing import Any, Union

# ONNX's numbers for the type of a tensor's elements.
FLOAT = 1
STRING = 8


def one_node_model(operator: bytes, element_type: int, weights: Any = None) -> bytes:
    """`y = operator(x)`, or `y = operator(x, weights)` with an array of float32."""
    node = _field(1, b"x")
    graph = _field(2, b"probe")
    if weights is not None:
        node += _field(1, b"w")
        shape = b"".join(_field(1, size) for size in weights.shape)
        graph += _field(5, shape + _field(2, FLOAT) + _field(8, b"w") + _field(9, weights.tobytes()))
    graph += _field(1, node + _field(2, b"y") + _field(4, operator))
    tensor_type = _field(2, _field(1, _field(1, element_type)))
    graph += _field(11, _field(1, b"x") + tensor_type) + _field(12, _field(1, b"y") + tensor_type)
    format_version, operator_set = _field(1, 7), _field(8, _field(2, 13))
    return format_version + _field(7, graph) + operator_set


def _field(number: int, value: Union[int, bytes]) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
