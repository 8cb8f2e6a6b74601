"""Messages as lines of JSON on bare descriptors; `matrix.measure.protocol` lists them."""

import json
import os

MYPY = False
if MYPY:
    from typing import Any, Iterator


class Refusal(BaseException):
    """Ends the cell with a stated reason. A probe's own `except Exception` does not swallow it."""

    def __init__(self, kind, reason):
        # type: (str, str) -> None
        BaseException.__init__(self, reason)
        self.kind = kind


def reply(descriptor, event, **fields):
    # type: (int, str, **Any) -> None
    data = (json.dumps(dict(fields, event=event)) + "\n").encode("ascii")
    while data:
        data = data[os.write(descriptor, data) :]


def requests(descriptor):
    # type: (int) -> Iterator[Any]
    pending = b""
    for data in iter(lambda: os.read(descriptor, 4096), b""):
        pending += data
        while b"\n" in pending:
            line, pending = pending.split(b"\n", 1)
            yield json.loads(line.decode("utf-8"))
