# /// script
# [tool.leakmatrix]
# operation = "line echoed"
# devices = ["cpu"]
# applies-to = ["uvloop"]
# ///
"""Sends a line to a loopback echo server over one connection, and reads it back."""

import asyncio
from typing import Any

import uvloop


async def echo(reader: Any, writer: Any) -> None:
    async for line in reader:
        writer.write(line)


def setup(ctx: Any) -> Any:
    loop = uvloop.new_event_loop()
    asyncio.set_event_loop(loop)
    server = loop.run_until_complete(asyncio.start_server(echo, "127.0.0.1", 0))
    return loop, server, loop.run_until_complete(asyncio.open_connection(*server.sockets[0].getsockname()))


def step(state: Any) -> None:
    loop, _, (reader, writer) = state
    writer.write(b"a cat\n")
    loop.run_until_complete(reader.readline())
