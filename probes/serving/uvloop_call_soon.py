# /// script
# [tool.leakmatrix]
# operation = "callback scheduled"
# upstream = ["https://github.com/MagicStack/uvloop/pull/192"]
# devices = ["cpu"]
# applies-to = ["uvloop"]
# ///
"""Schedules one callback, and runs the loop until it has been called."""

from typing import Any

import uvloop


def setup(ctx: Any) -> Any:
    return uvloop.new_event_loop()


def step(loop: Any) -> None:
    loop.call_soon(loop.stop)
    loop.run_forever()
