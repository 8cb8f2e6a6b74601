"""The same three calls over each framework that can serve a model, so that one probe compares them all."""

import os
from importlib.util import find_spec
from typing import Any, Protocol

import _networks
import _texts
import _trees

# Threads that spin while they wait make a step a hundred times slower on a busy machine.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


class Server(Protocol):
    """Making one saves its model."""

    def load(self) -> Any:
        """A new copy of the saved model."""

    def infer(self, model: Any, size: int) -> None:
        """Answers one request. `size` is from 1 to `SIZES`, and sets the shape of its input."""

    def send_bad_input(self, model: Any) -> None:
        """Raises the framework's own error."""


SIZES = 32
# A framework stands before those that it depends on.
SERVERS = {
    "transformers": _texts.Transformers,
    "tokenizers": _texts.Tokenizers,
    "tensorflow": _networks.TensorFlow,
    "jax": _networks.Jax,
    "openvino": _networks.OpenVino,
    "onnxruntime": _networks.OnnxRuntime,
    "torch": _networks.Torch,
    "xgboost": _trees.XGBoost,
    "lightgbm": _trees.LightGbm,
    "sklearn": _trees.ScikitLearn,
}


def installed_server(ctx: Any) -> Any:
    for module, server in SERVERS.items():
        if find_spec(module):
            return server()
    return ctx.unavailable("no framework that this probe knows is installed")


def with_model(ctx: Any) -> Any:
    """The server and its model, which has answered once."""
    server = installed_server(ctx)
    model = server.load()
    server.infer(model, 1)
    return server, model
