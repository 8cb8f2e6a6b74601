# /// script
# [tool.leakmatrix]
# operation = "timer that fires"
# upstream = ["https://github.com/MagicStack/uvloop/pull/240"]
# devices = ["cpu"]
# applies-to = ["uvloop"]
# ///
"""Sets a timer that resolves a future, as a sleep does, and waits for it."""

from typing import Any

import uvloop


def setup(ctx: Any) -> Any:
    return uvloop.new_event_loop()


def step(loop: Any) -> None:
    woken = loop.create_future()
    loop.call_later(0.001, woken.set_result, None)
    loop.run_until_complete(woken)
