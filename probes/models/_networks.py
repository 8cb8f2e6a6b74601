"""One image classifier in each framework: a convolution, ReLU, the mean of each channel, and a dense layer."""

import io
import tempfile
from typing import Any

import _onnx

CHANNELS, FILTERS, CLASSES = 3, 8, 10


def weights() -> Any:
    import numpy as np

    random = np.random.RandomState(0)
    return random.rand(FILTERS, CHANNELS, 3, 3).astype("float32"), random.rand(FILTERS, CLASSES).astype("float32")


def image(size: int, channels: int = CHANNELS) -> Any:
    import numpy as np

    return np.ones((1, channels, 16, 15 + size), "float32")


class Network:
    def run(self, model: Any, batch: Any) -> Any:
        raise NotImplementedError

    def infer(self, model: Any, size: int) -> None:
        assert self.run(model, image(size)).shape == (1, CLASSES)

    def send_bad_input(self, model: Any) -> None:
        self.run(model, image(1, CHANNELS + 1))


class Torch(Network):
    def __init__(self) -> None:
        import torch

        self.torch, self.saved = torch, io.BytesIO()
        kernel, dense = map(torch.from_numpy, weights())
        torch.save({"0.weight": kernel, "4.weight": dense.t().contiguous()}, self.saved)

    def load(self) -> Any:
        nn = self.torch.nn
        model = nn.Sequential(
            nn.Conv2d(CHANNELS, FILTERS, 3, bias=False),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(FILTERS, CLASSES, bias=False),
        )
        self.saved.seek(0)
        model.load_state_dict(self.torch.load(self.saved))
        return model.eval()

    def run(self, model: Any, batch: Any) -> Any:
        with self.torch.no_grad():
            return model(self.torch.from_numpy(batch)).numpy()


class TensorFlow(Network):
    def __init__(self) -> None:
        import tensorflow as tf

        kernel, dense = weights()
        module = tf.Module()
        module.kernel, module.dense = tf.Variable(kernel.transpose(2, 3, 1, 0)), tf.Variable(dense)

        def classify(batch: Any) -> Any:
            features = tf.nn.relu(tf.nn.conv2d(tf.transpose(batch, (0, 2, 3, 1)), module.kernel, 1, "VALID"))
            return tf.reduce_mean(features, (1, 2)) @ module.dense

        module.classify = tf.function(classify, input_signature=[tf.TensorSpec((1, CHANNELS, None, None))])
        self.tf, self.folder = tf, tempfile.mkdtemp()
        tf.saved_model.save(module, self.folder)

    def load(self) -> Any:
        return self.tf.saved_model.load(self.folder)

    def run(self, model: Any, batch: Any) -> Any:
        return model.classify(self.tf.constant(batch)).numpy()


class Jax(Network):
    def __init__(self) -> None:
        import jax

        self.jax, self.weights = jax, weights()

    def load(self) -> Any:
        jax = self.jax

        def classify(parameters: Any, batch: Any) -> Any:
            kernel, dense = parameters
            return jax.nn.relu(jax.lax.conv(batch, kernel, (1, 1), "VALID")).mean((2, 3)) @ dense

        return jax.jit(classify), jax.device_put(self.weights)

    def run(self, model: Any, batch: Any) -> Any:
        classify, parameters = model
        return classify(parameters, batch).block_until_ready()


class OnnxRuntime(Network):
    def __init__(self) -> None:
        import onnxruntime

        self.onnxruntime, self.saved = onnxruntime, as_onnx()

    def load(self) -> Any:
        return self.onnxruntime.InferenceSession(self.saved, providers=["CPUExecutionProvider"])

    def run(self, model: Any, batch: Any) -> Any:
        return model.run(None, {"x": batch})[0]


class OpenVino(Network):
    def __init__(self) -> None:
        import openvino

        self.core, self.saved = openvino.Core(), as_onnx()

    def load(self) -> Any:
        return self.core.compile_model(self.core.read_model(model=self.saved, weights=b""), "CPU")

    def run(self, model: Any, batch: Any) -> Any:
        return model(batch)[0]


def as_onnx() -> bytes:
    """The numbers are those of the fields in onnx.proto."""
    field = _onnx._field

    def node(operator: bytes, output: bytes, *inputs: bytes) -> bytes:
        return field(1, b"".join(field(1, name) for name in inputs) + field(2, output) + field(4, operator))

    def constant(name: bytes, array: Any) -> bytes:
        shape = b"".join(field(1, size) for size in array.shape)
        return field(5, shape + field(2, _onnx.FLOAT) + field(8, name) + field(9, array.tobytes()))

    def tensor(name: bytes, *shape: Any) -> bytes:
        sizes = b"".join(field(1, field(1 if isinstance(size, int) else 2, size)) for size in shape)
        return field(1, name) + field(2, field(1, field(1, _onnx.FLOAT) + field(2, sizes)))

    kernel, dense = weights()
    graph = [
        node(b"Conv", b"convolved", b"x", b"kernel"),
        node(b"Relu", b"features", b"convolved"),
        node(b"GlobalAveragePool", b"means", b"features"),
        node(b"Flatten", b"row", b"means"),
        node(b"MatMul", b"y", b"row", b"dense"),
        field(2, b"classifier"),
        constant(b"kernel", kernel),
        constant(b"dense", dense),
        field(11, tensor(b"x", 1, CHANNELS, b"height", b"width")),
        field(12, tensor(b"y", 1, CLASSES)),
    ]
    return field(1, 7) + field(7, b"".join(graph)) + field(8, field(2, 13))
