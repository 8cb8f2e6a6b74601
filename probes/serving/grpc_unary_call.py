# /// script
# [tool.leakmatrix]
# operation = "unary call"
# devices = ["cpu"]
# applies-to = ["grpcio"]
# ///
"""Makes a unary call to a loopback server that echoes its bytes."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc


def setup(ctx: Any) -> Any:
    methods = {"Echo": grpc.unary_unary_rpc_method_handler(lambda request, context: request)}
    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("Model", methods)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    channel = grpc.insecure_channel("127.0.0.1:%d" % port, [("grpc.enable_http_proxy", 0)])
    return server, channel, channel.unary_unary("/Model/Echo")


def step(state: Any) -> None:
    state[2](b"a cat")


def teardown(state: Any) -> None:
    server, channel, _ = state
    channel.close()
    server.stop(None)
