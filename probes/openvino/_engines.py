"""The same four calls over each generation of OpenVINO's API: load, new_request, infer and infer_async."""

from importlib import import_module
from importlib.util import find_spec

import _network
import numpy as np

MYPY = False
if MYPY:
    from typing import Any

DEVICES = {"cpu": "CPU", "gpu": "GPU"}
PLUGIN_LIBRARIES = {
    "cpu": ("libMKLDNNPlugin", "libopenvino_intel_cpu_plugin"),
    "gpu": ("libclDNNPlugin", "libopenvino_intel_gpu_plugin"),
}


def open_engine(ctx):
    # type: (Any) -> Any
    """The installed release's engine, once an inference has shown that the device's own plugin runs it."""
    engine = _generation()(ctx)
    request = engine.new_request(engine.load())
    engine.infer(request)
    with open("/proc/self/maps") as maps:
        mapped = maps.read()
    if not any(library in mapped for library in PLUGIN_LIBRARIES[ctx.device]):
        ctx.unavailable("the network ran without OpenVINO's %s plugin" % DEVICES[ctx.device])
    return engine


def runtime():
    # type: () -> tuple[Any, Any]
    """The API of 2022.1 and later, and its operations. It moved from openvino.runtime to openvino."""
    name = "openvino" if find_spec("openvino.opset8") else "openvino.runtime"
    return import_module(name), import_module(name + ".opset8")


def device_name(ctx, core=None):
    # type: (Any, Any) -> str
    if ctx.device not in DEVICES:
        ctx.unavailable("OpenVINO has no plugin for the device %s" % ctx.device)
    name = DEVICES[ctx.device]
    # Asking loads every plugin, which a run on the CPU can do without.
    if core and name != "CPU" and not any(each.startswith(name) for each in core.available_devices):
        ctx.unavailable("OpenVINO finds no %s here" % name)
    return name


def _generation():
    # type: () -> Any
    if not find_spec("openvino"):
        return OpenCV
    if find_spec("openvino.opset8") or find_spec("openvino.runtime"):
        return Runtime
    core = getattr(import_module("openvino.inference_engine"), "IECore", None)
    return InferenceEngine if hasattr(core, "read_network") else Plugin


def _image(dtype):
    # type: (Any) -> Any
    return np.full(_network.INPUT_SHAPE, 7, dtype)


class Runtime(object):
    """2022.1 and later."""

    def __init__(self, ctx):
        # type: (Any) -> None
        self.core = runtime()[0].Core()
        self.device = device_name(ctx, self.core)
        self.files = _network.write(_network.Graph())
        self.inputs = {0: _image(np.float32)}

    def load(self):
        # type: () -> Any
        return self.core.compile_model(self.core.read_model(*self.files), self.device)

    def new_request(self, network):
        # type: (Any) -> Any
        return network.create_infer_request()

    def infer(self, request):
        # type: (Any) -> None
        request.infer(self.inputs)

    def infer_async(self, request):
        # type: (Any) -> None
        request.start_async(self.inputs)
        request.wait()


class _OneRequest(object):
    """Before 2022.1, a loaded network owns its request."""

    inputs = {_network.INPUT_NAME: _image(np.float32)}

    def new_request(self, network):
        # type: (Any) -> Any
        return network

    def infer(self, network):
        # type: (Any) -> None
        network.infer(self.inputs)

    def infer_async(self, network):
        # type: (Any) -> None
        status = network.start_async(0, self.inputs).wait(-1)
        if status:
            raise RuntimeError("the inference ended with status %d" % status)


class InferenceEngine(_OneRequest):
    """Intel's wheels of 2021."""

    def __init__(self, ctx):
        # type: (Any) -> None
        self.core = import_module("openvino.inference_engine").IECore()
        self.device = device_name(ctx, self.core)
        self.files = _network.write(_network.Graph())

    def load(self):
        # type: () -> Any
        return self.core.load_network(self.core.read_network(*self.files), self.device)


class Plugin(_OneRequest):
    """Intel's archives of 2018 and 2019."""

    def __init__(self, ctx):
        # type: (Any) -> None
        self.api = import_module("openvino.inference_engine")
        self.plugin = self.api.IEPlugin(device=device_name(ctx))
        self.files = _network.write(_network.LegacyGraph())

    def load(self):
        # type: () -> Any
        return self.plugin.load(network=self.api.IENetwork.from_ir(*self.files))


class OpenCV(_OneRequest):
    """The community builds. cv2.dnn can fall back on its own back end in silence, hence the check of the plugin."""

    def __init__(self, ctx):
        # type: (Any) -> None
        if device_name(ctx) != "CPU":
            ctx.unavailable("the community build has no GPU plugin")
        cv2 = import_module("cv2")
        self.ctx = ctx
        self.dnn = cv2.dnn
        self.version = [int(part) for part in cv2.__version__.split("-")[0].split(".")]
        # OpenCV 4.5 came with OpenVINO 2021.1.
        is_legacy = self.version < [4, 5]
        self.files = _network.write(_network.LegacyGraph() if is_legacy else _network.Graph())
        self.image = _image(np.uint8)

    def load(self):
        # type: () -> Any
        network = self.dnn.readNet(*self.files)
        network.setPreferableBackend(self.dnn.DNN_BACKEND_INFERENCE_ENGINE)
        return network

    def infer(self, network):
        # type: (Any) -> None
        network.setInput(self.image)
        network.forward()

    def infer_async(self, network):
        # type: (Any) -> None
        if self.version < [4, 1, 1]:
            self.ctx.unavailable("the community build of this release has no asynchronous inference")
        network.setInput(self.image)
        network.forwardAsync().get()
