# /// script
# [tool.leakmatrix]
# operation = "message built and parsed"
# devices = ["cpu"]
# applies-to = ["protobuf"]
# ///
"""Builds a message with repeated and nested fields, serialises it and parses it again."""

from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto


def step(state: Any) -> None:
    message = FileDescriptorProto(name="model.proto", dependency=["a.proto", "b.proto"])
    message.message_type.add(name="Request")
    list(FileDescriptorProto.FromString(message.SerializeToString()).dependency)
