# /// script
# [tool.leakmatrix]
# operation = "message sent and received"
# devices = ["cpu"]
# applies-to = ["pyzmq"]
# ///
"""Sends a message of two parts between in-process sockets."""

from typing import Any

import zmq


def setup(ctx: Any) -> Any:
    context = zmq.Context.instance()
    receiver, sender = context.socket(zmq.PAIR), context.socket(zmq.PAIR)
    receiver.bind("inproc://pair")
    sender.connect("inproc://pair")
    return receiver, sender


def step(state: Any) -> None:
    receiver, sender = state
    sender.send_multipart([b"header", b"x" * 1000])
    receiver.recv_multipart()
