# truth: leak  rate: 112
"""A worker thread, with an arena of its own, loses 100 B per job."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

malloc = ctypes.CDLL(None).malloc


def setup(ctx):
    return ThreadPoolExecutor(1)


def step(pool):
    pool.submit(malloc, 100).result()
