# /// script
# [tool.leakmatrix]
# operation = "aio stream cancelled"
# upstream = ["https://github.com/grpc/grpc/issues/43360"]
# devices = ["cpu"]
# applies-to = ["grpcio"]
# ///
"""Starts a streaming call to a loopback grpc.aio server, reads one message and cancels the rest."""

import asyncio
import contextlib
from typing import Any

import grpc


async def tokens(request: bytes, context: Any) -> None:
    await context.write(b"a")
    with contextlib.suppress(asyncio.CancelledError):
        await asyncio.Event().wait()


async def setup(ctx: Any) -> Any:
    methods = {"Generate": grpc.unary_stream_rpc_method_handler(tokens)}
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("Model", methods)])
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    channel = grpc.aio.insecure_channel("127.0.0.1:%d" % port, [("grpc.enable_http_proxy", 0)])
    return server, channel, channel.unary_stream("/Model/Generate")


async def step(state: Any) -> None:
    call = state[2](b"a cat")
    await call.read()
    call.cancel()


async def teardown(state: Any) -> None:
    server, channel, _ = state
    await channel.close()
    await server.stop(None)
