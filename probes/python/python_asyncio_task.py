# /// script
# [tool.leakmatrix]
# operation = "task awaited"
# devices = ["cpu"]
# applies-to = ["python"]
# ///
"""Runs a task that decodes and encodes JSON, under a timeout."""

import asyncio
import json
from typing import Any


async def handle(body: str) -> str:
    await asyncio.sleep(0)
    return json.dumps(json.loads(body))


async def step(state: Any) -> None:
    await asyncio.wait_for(asyncio.ensure_future(handle('{"text": "a cat"}')), 10)
