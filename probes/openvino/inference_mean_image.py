# /// script
# [tool.leakmatrix]
# operation = "inference with 8-bit input and a mean image"
# complaint = "B"
# applies-to = ["openvino<2019 R3"]
# ///
"""Runs one inference on 8-bit input with a mean image, through layer types that inference_loop lacks."""

from importlib.util import find_spec

import _network
import numpy as np
from _engines import open_engine

MYPY = False
if MYPY:
    from typing import Any

CLASSES = 8


class Varied(_network.LegacyGraph):
    def parameter(self, shape):
        # type: (Any) -> Any
        self.means = [self.store(shape[2] * shape[3]) for _ in range(shape[1])]
        return self.layer('precision="U8" type="Input"', [], shape)

    def scale_shift(self, value):
        # type: (Any) -> Any
        """The first layer, whose input port has the input's type."""
        result = super().scale_shift(value)
        self.layers[-1] = self.layers[-1].replace('<port id="0"', '<port precision="U8" id="0"')
        return result

    def finish(self, value):
        # type: (Any) -> None
        shape = value[2]
        left = self.operation("ReLU", [value], shape)
        left = self.operation("Norm", [left], shape, 'alpha="0.0001" beta="0.75" local-size="5" region="across" k="1"')
        right = self.operation("Power", [value], shape, 'power="2" scale="1" shift="0"')
        right = self.operation("BatchNormalization", [right], shape, 'epsilon="1"', weights=shape[1])
        right = self.operation("Clamp", [right], shape, 'min="0" max="6"')
        channels = 2 * shape[1]
        value = self.operation("Concat", [left, right], (1, channels) + shape[2:], 'axis="1"')
        halved = (1, channels, shape[2] // 2, shape[3] // 2)
        value = self.operation("Pooling", [value], halved, self._WINDOW.format(2, 2, 0) + ' pool-method="avg"')
        value = self.operation("Permute", [value], (1, halved[2], halved[3], channels), 'order="0,2,3,1"')
        size = int(np.prod(halved))
        value = self.operation("Reshape", [value], (1, size), 'axis="0" dim="1,%d" num_axes="-1"' % size)
        value = self.operation("FullyConnected", [value], (1, CLASSES), 'out-size="%d"' % CLASSES, CLASSES * size)
        self.operation("SoftMax", [value], (1, CLASSES), 'axis="1"')

    def xml(self):
        # type: () -> bytes
        channels = "".join('<channel id="%d"><mean %s/></channel>' % each for each in enumerate(self.means))
        means = '<pre-process reference-layer-name="%s" mean-precision="FP32">%s</pre-process></net>'
        return super().xml().replace(b"</net>", (means % (_network.INPUT_NAME, channels)).encode())


def setup(ctx):
    # type: (Any) -> Any
    if not find_spec("openvino"):
        ctx.unavailable("the community build does not let a network choose its input's type")
    engine = open_engine(ctx)
    engine.files = _network.write(Varied())
    network = engine.load()
    if network.requests[0].inputs[_network.INPUT_NAME].dtype != np.uint8:
        ctx.unavailable("this release turned the 8-bit input into another type")
    return engine, network, {_network.INPUT_NAME: np.full(_network.INPUT_SHAPE, 7, np.uint8)}


def step(state):
    # type: (Any) -> None
    _, network, inputs = state
    network.infer(inputs)
