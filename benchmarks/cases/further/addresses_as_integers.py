# truth: bounded  rate: 0
"""Keeps the last 5,000 blocks by their addresses as Python integers, which no plain scan takes for pointers."""

import collections
import ctypes

libc = ctypes.CDLL(None)
libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
handles = collections.deque()


def step(state):
    handles.append(libc.malloc(500))
    if len(handles) > 5000:
        libc.free(handles.popleft())
