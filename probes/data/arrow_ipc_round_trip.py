# /// script
# [tool.leakmatrix]
# operation = "batch written and read"
# devices = ["cpu"]
# applies-to = ["pyarrow"]
# ///
"""Writes a small record batch as an IPC stream, and reads it back into Python lists."""

from typing import Any

import pyarrow as pa


def step(state: Any) -> None:
    batch = pa.record_batch([pa.array([1, 2, 3]), pa.array(["cat", "dog", None])], names=["id", "label"])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    pa.ipc.open_stream(sink.getvalue()).read_all().to_pydict()
