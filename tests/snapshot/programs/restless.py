"""Loses nothing, and never rests: its newest blocks are the only way to all the older ones."""

import ctypes
import os
import threading
import time

libc = ctypes.CDLL(None)
libc.malloc.restype, libc.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
TABLE = [[number] for number in range(100_000)]
chain, rebuilt, head = None, [], ctypes.c_void_p()


def work():
    global chain, rebuilt
    while True:
        for block in [libc.malloc(size) for size in range(8, 2000, 40)]:
            libc.free(block)
        chain, rebuilt = (bytes(100), chain), [*rebuilt, bytes(100)]
        node = libc.malloc(100)
        ctypes.c_void_p.from_address(node).value, head.value = head.value, node
        time.sleep(0.002)


threading.Thread(target=work, daemon=True).start()
while os.read(0, 1):
    time.sleep(0.2)
    os.write(1, b".")
