"""Cuts pymalloc's pools into blocks. A pool is known by its header, whose fields must agree with each other."""

import numpy as np
from numpy.typing import NDArray

from leakmatrix.snapshot.cuts import FREE, POOLED, ROOT
from leakmatrix.snapshot.memory import PAGE, WORD, Window, Words

SMALL_POOL, LARGE_POOL = 4096, 16384  # the larger from Python 3.10 on
ALIGNMENTS = (16, 8)  # the smaller before Python 3.7.4
POOL_HEADER, LARGEST_BLOCK = 48, 512
USED, FIRST_FREE, SIZE_CLASS, OFFSETS = 0, 1, 4, 5  # words of the header
LOW_HALF = 0xFFFFFFFF


def cuts(window: Window, is_unowned: NDArray[np.bool_]) -> list[Words]:
    headers, found = window.pages, []
    addresses = window.address + np.arange(len(headers)) * PAGE
    for alignment in ALIGNMENTS:
        sizes = ((headers[:, SIZE_CLASS] >> 32) + 1) * alignment
        pool_sizes, unused = (headers[:, OFFSETS] >> 32) + sizes, headers[:, OFFSETS] & LOW_HALF
        is_pool_size = (pool_sizes == SMALL_POOL) | (pool_sizes == LARGE_POOL)
        pages = np.flatnonzero(is_unowned & (sizes > 0) & (sizes <= LARGEST_BLOCK) & is_pool_size)
        pages = pages[(addresses[pages] % pool_sizes[pages] == 0) & (unused[pages] <= pool_sizes[pages])]
        pages = pages[(unused[pages] > POOL_HEADER) & ((unused[pages] - POOL_HEADER) % sizes[pages] == 0)]
        if len(pages):
            pools = addresses[pages]
            rests = (pools + unused[pages])[unused[pages] < pool_sizes[pages]]
            found += [pools | FREE, rests | FREE, (pools + pool_sizes[pages]) | ROOT]
            found.append(_blocks(window, pools, headers[pages, : FIRST_FREE + 1], sizes[pages], unused[pages]))
    return found


def _blocks(window: Window, pools: Words, headers: Words, sizes: Words, unused: Words) -> Words:
    used = headers[:, USED] & LOW_HALF
    counts = np.where(used > 0, (unused - POOL_HEADER) // sizes, 0)
    numbers = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    blocks = np.repeat(pools + POOL_HEADER, counts) + numbers * np.repeat(sizes, counts)
    free, words = [], window.words.data
    lists = np.stack([pools, headers[:, FIRST_FREE], counts - used, pools + unused, sizes], 1)
    for pool, block, count, end, size in lists.tolist():
        for _ in range(count):
            if not pool < block < end or (block - pool - POOL_HEADER) % size:
                break
            free.append(block)
            # The newest free block may be on a page that is still untouched.
            block = words[(block - window.address) // WORD] if block < window.end else 0
    kinds = np.full(len(blocks) + 1, POOLED)
    kinds[np.searchsorted(blocks, free)] = FREE
    found: Words = blocks | kinds[:-1]
    return found
