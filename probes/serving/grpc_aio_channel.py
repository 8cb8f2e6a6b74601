# /// script
# [tool.leakmatrix]
# operation = "aio channel opened and closed"
# upstream = ["https://github.com/grpc/grpc/issues/38327"]
# devices = ["cpu"]
# applies-to = ["grpcio"]
# ///
"""Opens and closes a grpc.aio channel to a loopback port, without making a call."""

import socket
from typing import Any

import grpc


def setup(ctx: Any) -> Any:
    listener = socket.socket()
    listener.bind(("127.0.0.1", 0))
    return listener


async def step(listener: Any) -> None:
    async with grpc.aio.insecure_channel("127.0.0.1:%d" % listener.getsockname()[1]):
        pass
