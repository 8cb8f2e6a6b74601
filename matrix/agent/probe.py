"""Loads a probe file, and says what went wrong in it."""

import os
import sys
import traceback
import types

from .channel import Refusal

MYPY = False
if MYPY:
    from typing import Any, NoReturn

MAX_REASON_CHARACTERS = 400
AGENT_FOLDER = os.path.dirname(os.path.abspath(__file__))


class Context(object):
    """What `setup` is given."""

    def __init__(self, device, version):
        # type: (str, str) -> None
        self.device = str(device)
        self.version = str(version)

    def unavailable(self, reason):
        # type: (str) -> NoReturn
        raise Refusal("unavailable", reason)


def load(path):
    # type: (str) -> Any
    folder, file_name = os.path.split(path)
    sys.path.insert(0, folder)
    sys.argv = [path]
    # Under its own name where that is free, so that a spawned child can unpickle its functions.
    name = os.path.splitext(file_name)[0]
    name = "leakmatrix_probe" if name in sys.modules else name
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    with open(path, "rb") as source:
        code = compile(source.read(), path, "exec", 0, True)
    exec(code, vars(module))
    if not callable(getattr(module, "step", None)):
        raise Refusal("raised", "%s defines no step(state) function" % file_name)
    return module


def describe_failure(error):
    # type: (BaseException) -> dict[str, str]
    """The fields of a `failed` message. `log` is the traceback without the agent's frames."""
    if isinstance(error, Refusal):
        return {"kind": error.kind, "reason": error.args[0]}
    frames = [frame for frame in traceback.extract_tb(sys.exc_info()[2]) if os.path.dirname(frame[0]) != AGENT_FOLDER]
    summary = traceback.format_exception_only(type(error), error)
    text = "".join(["Traceback (most recent call last):\n"] + traceback.format_list(frames[-30:]) + summary)
    reason = next((line for line in summary if not line.startswith(" ")), summary[-1]).strip()
    return {
        "kind": "missing_api" if isinstance(error, (ImportError, AttributeError)) else "raised",
        "reason": as_text(reason)[:MAX_REASON_CHARACTERS],
        "log": as_text(text)[-8192:],
    }


def as_text(text):
    # type: (Any) -> str
    data = text if isinstance(text, bytes) else text.encode("utf-8", "replace")  # type: bytes
    return data.decode("utf-8", "replace")
