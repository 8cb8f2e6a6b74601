"""Reads a running program's memory on NVIDIA's GPUs, from outside."""

import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

PATIENCE_SECONDS = 10


class GpuMemory(NamedTuple):
    scope: Literal["process", "device"]  # in a container the driver may know our processes by other ids
    bytes: int


def cuda_users(pids: list[int]) -> set[int]:
    users = set()
    for pid in pids:
        with suppress(OSError):
            if b"/libcuda.so" in Path(f"/proc/{pid}/maps").read_bytes():
                users.add(pid)
    return users


def gpu_memory(users: set[int]) -> GpuMemory | None:
    """None if the driver does not tell."""
    if own := [mebibytes for pid, mebibytes in _ask("--query-compute-apps=pid,used_memory") if pid in users]:
        return GpuMemory("process", sum(own) << 20)
    whole = [mebibytes for _, mebibytes in _ask("--query-gpu=index,memory.used")]
    return GpuMemory("device", sum(whole) << 20) if whole else None


def _ask(query: str) -> list[tuple[int, int]]:
    """Without the rows that have words, such as "[N/A]", for a number."""
    try:
        command = ["nvidia-smi", query, "--format=csv,noheader,nounits"]
        answer = subprocess.run(command, capture_output=True, timeout=PATIENCE_SECONDS).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    rows = (line.partition(b", ") for line in answer.splitlines())
    return [(int(key), int(value)) for key, _, value in rows if key.isdigit() and value.isdigit()]
