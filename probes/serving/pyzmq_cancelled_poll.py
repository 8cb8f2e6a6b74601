# /// script
# [tool.leakmatrix]
# operation = "asyncio poll cancelled"
# upstream = ["https://github.com/zeromq/pyzmq/issues/1888"]
# devices = ["cpu"]
# applies-to = ["pyzmq"]
# ///
"""Cancels an asyncio poll on an in-process socket that never receives anything."""

import asyncio
from typing import Any

import zmq
import zmq.asyncio


async def setup(ctx: Any) -> Any:
    socket = zmq.asyncio.Context.instance().socket(zmq.PULL)
    socket.bind("inproc://idle")
    return socket


async def step(socket: Any) -> None:
    waiting = socket.poll()
    await asyncio.sleep(0)
    waiting.cancel()
    await asyncio.sleep(0)
