"""Cuts the slabs of a jemalloc 5.3 into blocks. Libraries bring one with no symbols, so it is known by its records.

A slab holds blocks of one size, up to 14 KiB. Its record is in one of the allocator's own regions, and counts only if
its fields agree with each other. Larger blocks have nothing to check a record against, and stay roots.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from leakmatrix.snapshot.cuts import BUNDLED, FREE, ROOT
from leakmatrix.snapshot.memory import PAGE, WORD, Mapping, Space, Window, Words

REGION = 2 << 20  # the alignment of a region of records, and the unit of its size
REGION_SIZE, UNUSED_START, UNUSED_SIZE = 0, 3, 4  # words of its header
RECORD_WORDS, BITS, ADDRESS, SIZE, BITMAP = 16, 0, 1, 2, 8
IS_SLAB, IS_NOT_ACTIVE = 1 << 12, 7 << 17
CLASS_SHIFT, CLASS_MASK, FREE_SHIFT, FREE_MASK = 20, 0xFF, 28, 0x3FF
# Four to each doubling, after the first few.
SIZES = np.array([8, 16, 32, 48, *(quarters << power for power in range(4, 12) for quarters in (4, 5, 6, 7))])


class Slabs:
    """Is given each window in the order of their addresses."""

    def __init__(self, space: Space) -> None:
        windows = (
            window for mapping in space.mappings for each in _regions(space, mapping) for window in space.windows(each)
        )
        records = np.concatenate([np.zeros((0, RECORD_WORDS), np.int64), *map(_slab_records, windows)])
        self._records = records[np.argsort(records[:, ADDRESS])]

    def cuts(self, window: Window) -> list[Words]:
        records, self._records = np.split(self._records, [np.searchsorted(self._records[:, ADDRESS], window.end)])
        if not len(records):
            return []
        sizes, is_free = SIZES[_classes(records)], _bitmaps(records)
        slabs, places = np.nonzero(np.arange(is_free.shape[1]) < (records[:, SIZE] // sizes)[:, None])
        blocks = records[slabs, ADDRESS] + places * sizes[slabs]
        return [blocks | np.where(is_free[slabs, places], FREE, BUNDLED), records[:, ADDRESS] + records[:, SIZE] | ROOT]


def _regions(space: Space, mapping: Mapping) -> Iterator[Mapping]:
    """A region starts with its size, and with the place and size of the part that is still unused, which ends it."""
    if mapping.name:
        return
    for start in space.touched_at_multiples(mapping, REGION):
        header = space.words(start, UNUSED_SIZE + 1)
        size, unused = header[REGION_SIZE], header[UNUSED_START]
        if size % REGION == 0 and start < unused <= unused + header[UNUSED_SIZE] == start + size <= mapping.end:
            yield mapping._replace(start=start, end=start + size)


def _slab_records(window: Window) -> Words:
    records = window.pages.reshape(-1, RECORD_WORDS)
    records = records[(records[:, BITS] & (IS_SLAB | IS_NOT_ACTIVE) == IS_SLAB) & (_classes(records) < len(SIZES))]
    records[:, SIZE] &= -PAGE  # a serial number is in the low bits
    sizes, bitmaps = SIZES[_classes(records)], _bitmaps(records)
    # A slab is the fewest pages that its blocks fill exactly.
    fits = (records[:, SIZE] == np.lcm(sizes, PAGE)) & (records[:, ADDRESS] % PAGE == 0) & (records[:, ADDRESS] > 0)
    free = (bitmaps & (np.arange(bitmaps.shape[1]) < (records[:, SIZE] // sizes)[:, None])).sum(1)
    slabs: Words = records[fits & (free == records[:, BITS] >> FREE_SHIFT & FREE_MASK)]
    return slabs


def _classes(records: Words) -> Words:
    return records[:, BITS] >> CLASS_SHIFT & CLASS_MASK


def _bitmaps(records: Words) -> NDArray[np.uint8]:
    """A row for each slab, with 1 for a free block."""
    bitmaps = np.ascontiguousarray(records[:, BITMAP:]).view(np.uint8).reshape(-1, (RECORD_WORDS - BITMAP) * WORD)
    return np.unpackbits(bitmaps, axis=1, bitorder="little")
