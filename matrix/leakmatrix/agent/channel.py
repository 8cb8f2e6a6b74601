"""Messages as lines of JSON on bare descriptors; `leakmatrix.measure.protocol` lists them."""

import json
import sys
from os import read, write  # bound now, before gevent can replace them

intern = getattr(sys, "intern", None) or getattr(__import__("__builtin__"), "intern")  # noqa: B009

MYPY = False
if MYPY:
    from typing import Any, Iterator


class Refusal(BaseException):
    """Ends the cell with a stated reason. A probe's own `except Exception` does not swallow it."""

    def __init__(self, kind, reason, log=""):
        # type: (str, str, str) -> None
        BaseException.__init__(self, reason)
        self.kind, self.log = kind, log


def reply(descriptor, event, **fields):
    # type: (int, str, **Any) -> None
    send(descriptor, dict(fields, event=event))


def send(descriptor, message):
    # type: (int, Any) -> None
    data = (json.dumps(message) + "\n").encode("ascii")
    while data:
        data = data[write(descriptor, data) :]


def method_for(handler, request):
    # type: (Any, dict[str, Any]) -> Any
    """Python's attribute cache would keep each new copy of the name, which would look like growth."""
    return getattr(handler, intern(str(request.pop("do"))))


def requests(descriptor):
    # type: (int) -> Iterator[Any]
    pending = b""
    for data in iter(lambda: read(descriptor, 4096), b""):
        pending += data
        while b"\n" in pending:
            line, pending = pending.split(b"\n", 1)
            yield json.loads(line.decode("utf-8"))
