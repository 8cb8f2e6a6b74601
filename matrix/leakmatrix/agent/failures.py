"""Says what went wrong in the user's code."""

import sys
import traceback

from .channel import Refusal
from .paths import as_text, is_agent_file

MAX_REASON_CHARACTERS = 400


class Described(BaseException):
    """A failure in another thread, whose traceback Python 2 cannot carry over."""


def describe_failure(error, own_file):
    # type: (BaseException, str) -> dict[str, object]
    """The fields of a `failed` message. `log` is the traceback without the agent's frames."""
    if isinstance(error, Described):
        return dict(error.args[0])
    if isinstance(error, Refusal):
        return {"kind": error.kind, "reason": as_text(error.args[0]), "log": as_text(error.log)[-8192:]}
    frames = [frame for frame in traceback.extract_tb(sys.exc_info()[2]) if not is_agent_file(frame[0])]
    summary = traceback.format_exception_only(type(error), error)
    text = "".join(["Traceback (most recent call last):\n"] + traceback.format_list(frames[-30:]) + summary)
    reason = next((line for line in summary if not line.startswith(" ")), summary[-1]).strip()
    own_lines = [frame[1] for frame in frames if frame[0] == own_file]
    return {
        "kind": "missing_api" if isinstance(error, (ImportError, AttributeError)) else "raised",
        "reason": as_text(reason)[:MAX_REASON_CHARACTERS],
        "log": as_text(text)[-8192:],
        "line": own_lines[-1] if own_lines else getattr(error, "lineno", 0) if isinstance(error, SyntaxError) else 0,
        "is_exception": True,
    }
