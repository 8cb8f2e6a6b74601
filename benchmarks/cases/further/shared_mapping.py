# truth: leak  rate: 8192
"""Maps two shared pages per step, and never touches them."""

import ctypes
import mmap

libc = ctypes.CDLL(None)


def step(state):
    libc.mmap(None, ctypes.c_size_t(8192), mmap.PROT_READ, mmap.MAP_SHARED | mmap.MAP_ANONYMOUS, -1, ctypes.c_long(0))
