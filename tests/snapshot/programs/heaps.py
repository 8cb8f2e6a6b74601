"""Loses small blocks in two arenas and a mapped one, in each round, and frees many more. It runs on Python 2.7 too."""

import ctypes
import os
import threading

libc = ctypes.CDLL(None)
libc.malloc.restype, libc.calloc.restype, libc.free.argtypes = ctypes.c_void_p, None, [ctypes.c_void_p]


def work(size):
    for block in [libc.malloc(40) for _ in range(2000)]:
        libc.free(block)
    for _ in range(100):
        libc.calloc(1, size)


while os.read(0, 1):
    thread = threading.Thread(target=work, args=(3000,))
    thread.start()
    thread.join()
    work(2000)
    libc.calloc(1, 40 << 20)
    os.write(1, b".")
