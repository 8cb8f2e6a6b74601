# truth: bounded  rate: 0
"""Keeps the last 5,000 blocks by their addresses in packed records, where they are not aligned."""

import collections
import ctypes
import struct

libc = ctypes.CDLL(None)
libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
records = collections.deque()


def step(state):
    records.append(struct.pack("<3sQ", b"ptr", libc.malloc(500)))
    if len(records) > 5000:
        libc.free(struct.unpack("<3sQ", records.popleft())[1])
