# /// script
# [tool.leakmatrix]
# operation = "ByteSize of an unset message"
# upstream = ["https://github.com/protocolbuffers/upb/issues/1243"]
# devices = ["cpu"]
# applies-to = ["protobuf"]
# ///
"""Asks for the encoded size of a sub-message that was never set."""

from typing import Any

from google.protobuf import descriptor_pb2


def setup(ctx: Any) -> Any:
    return descriptor_pb2.FileDescriptorProto(name="model.proto")


def step(message: Any) -> None:
    message.options.ByteSize()
