"""A small re-identification-like network in OpenVINO's IR, with random weights.

No release reads both versions of the format that are needed, and one that is too new aborts the process.
"""

import os
import tempfile

import numpy as np

MYPY = False
if MYPY:
    from typing import Any

INPUT_NAME = "data"
INPUT_SHAPE = (1, 3, 16, 8)
CHANNELS = 16


class _Layers(object):
    """A value is its layer, its port and its shape."""

    version = 0
    port_attributes = ""

    def __init__(self):
        # type: () -> None
        self.layers = []  # type: list[str]
        self.edges = []  # type: list[str]
        self.weights = bytearray()
        self.random = np.random.RandomState(0)

    def xml(self):
        # type: () -> bytes
        text = '<net batch="1" name="tiny" version="%d"><layers>%s</layers><edges>%s</edges></net>'
        return ('<?xml version="1.0"?>\n' + text % (self.version, "\n".join(self.layers), "".join(self.edges))).encode()

    def store(self, count):
        # type: (int) -> str
        """Adds random weights, and gives the attributes that point at them."""
        raw = (self.random.randn(count) * 0.05).astype("<f4").tobytes()
        self.weights.extend(raw)
        return 'offset="%d" size="%d"' % (len(self.weights) - len(raw), len(raw))

    def layer(self, attributes, sources, shape, data="", more=""):
        # type: (str, Any, Any, str, str) -> Any
        number = len(self.layers)
        for port, source in enumerate(sources):
            edge = '<edge from-layer="%d" from-port="%d" to-layer="%d" to-port="%d"/>'
            self.edges.append(edge % (source[0], source[1], number, port))
        inputs = "".join(self._port(port, source[2]) for port, source in enumerate(sources))
        body = "<data %s/>" % data if data else ""
        body += "<input>%s</input>" % inputs if inputs else ""
        body += "<output>%s</output>" % self._port(len(sources), shape) if shape else ""
        name = "n%d" % number if number else INPUT_NAME
        self.layers.append('<layer id="%d" name="%s" %s>%s%s</layer>' % (number, name, attributes, body, more))
        return number, len(sources), shape

    def _port(self, number, shape):
        # type: (int, Any) -> str
        dims = "".join("<dim>%d</dim>" % size for size in shape)
        return '<port id="%d"%s>%s</port>' % (number, self.port_attributes, dims)


class LegacyGraph(_Layers):
    """IR version 2, which releases up to 2020.4 read."""

    version = 2
    _WINDOW = (
        'kernel-x="{0}" kernel-y="{0}" stride-x="{1}" stride-y="{1}" pad-x="{2}" pad-y="{2}" pad-r="{2}" pad-b="{2}"'
    )

    def operation(self, kind, sources, shape, data="", weights=0):
        # type: (str, Any, Any, str, int) -> Any
        blobs = ""
        if weights:
            blobs = "<blobs><weights %s/><biases %s/></blobs>" % (self.store(weights), self.store(shape[1]))
        return self.layer('precision="FP32" type="%s"' % kind, sources, shape, data, blobs)

    def parameter(self, shape):
        # type: (Any) -> Any
        return self.operation("Input", [], shape)

    def scale_shift(self, value):
        # type: (Any) -> Any
        return self.operation("ScaleShift", [value], value[2], weights=value[2][1])

    def convolution(self, value, size, groups=1):
        # type: (Any, int, int) -> Any
        data = self._WINDOW.format(size, 1, size // 2) + ' output="%d" group="%d"' % (CHANNELS, groups)
        weights = CHANNELS * value[2][1] // groups * size * size
        return self.operation("Convolution", [value], (1, CHANNELS) + value[2][2:], data, weights)

    def elu(self, value):
        # type: (Any) -> Any
        return self.operation("Activation", [value], value[2], 'type="elu" alpha="1"')

    def add(self, left, right):
        # type: (Any, Any) -> Any
        return self.operation("Eltwise", [left, right], left[2], 'operation="sum"')

    def pool(self, value):
        # type: (Any) -> Any
        return self.operation(
            "Pooling", [value], _halved(value[2]), self._WINDOW.format(2, 2, 0) + ' pool-method="max"'
        )

    def finish(self, value):
        # type: (Any) -> None
        """The last layer is the output."""


class Graph(_Layers):
    """IR version 10, which releases from 2021.1 on need."""

    version = 10
    port_attributes = ' precision="FP32"'
    _WINDOW = 'strides="{0},{0}" pads_begin="{1},{1}" pads_end="{1},{1}"'

    def operation(self, kind, sources, shape, data=""):
        # type: (str, Any, Any, str) -> Any
        return self.layer('type="%s" version="opset1"' % kind, sources, shape, data)

    def parameter(self, shape):
        # type: (Any) -> Any
        return self.operation("Parameter", [], shape, _tensor(shape))

    def constant(self, shape):
        # type: (Any) -> Any
        return self.operation("Const", [], shape, "%s %s" % (_tensor(shape), self.store(int(np.prod(shape)))))

    def scale_shift(self, value):
        # type: (Any) -> Any
        return self._per_channel("Add", self._per_channel("Multiply", value))

    def convolution(self, value, size, groups=1):
        # type: (Any, int, int) -> Any
        kernel = (CHANNELS // groups, value[2][1] // groups, size, size)
        kind, kernel = ("GroupConvolution", (groups,) + kernel) if groups > 1 else ("Convolution", kernel)
        data = self._WINDOW.format(1, size // 2) + ' dilations="1,1"'
        result = self.operation(kind, [value, self.constant(kernel)], (1, CHANNELS) + value[2][2:], data)
        return self._per_channel("Add", result)

    def elu(self, value):
        # type: (Any) -> Any
        return self.operation("Elu", [value], value[2], 'alpha="1"')

    def add(self, left, right):
        # type: (Any, Any) -> Any
        return self.operation("Add", [left, right], left[2])

    def pool(self, value):
        # type: (Any) -> Any
        data = self._WINDOW.format(2, 0) + ' kernel="2,2" rounding_type="floor"'
        return self.operation("MaxPool", [value], _halved(value[2]), data)

    def finish(self, value):
        # type: (Any) -> None
        self.operation("Result", [value], None)

    def _per_channel(self, kind, value):
        # type: (str, Any) -> Any
        return self.operation(kind, [value, self.constant((1, value[2][1], 1, 1))], value[2])


def write(graph):
    # type: (Any) -> tuple[str, str]
    """Builds the network in an empty graph, and gives the paths of its description and its weights."""
    trunk = graph.elu(graph.convolution(graph.scale_shift(graph.parameter(INPUT_SHAPE)), 3))
    branch = graph.convolution(graph.elu(graph.convolution(trunk, 3, groups=CHANNELS)), 1)
    graph.finish(graph.convolution(graph.pool(graph.elu(graph.add(trunk, branch))), 1))
    folder = tempfile.mkdtemp()
    paths = os.path.join(folder, "net.xml"), os.path.join(folder, "net.bin")
    for path, content in ((paths[0], graph.xml()), (paths[1], graph.weights)):
        with open(path, "wb") as stream:
            stream.write(content)
    return paths


def _halved(shape):
    # type: (Any) -> Any
    return shape[:2] + (shape[2] // 2, shape[3] // 2)


def _tensor(shape):
    # type: (Any) -> str
    return 'element_type="f32" shape="%s"' % ",".join(map(str, shape))
