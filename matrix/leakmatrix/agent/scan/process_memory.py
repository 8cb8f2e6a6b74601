"""The memory of another process, through /proc."""

import array
import mmap
import os
import re
import struct

from ..outside.family import read

MYPY = False
if MYPY:
    from typing import Iterator

PAGE, WORD = mmap.PAGESIZE, 8
PIECE_PAGES, PAGEMAP_PAGES = 256, 1 << 17
WRITABLE = re.compile(b"(?m)^([0-9a-f]+)-([0-9a-f]+) rw.(.) \\S+ \\S+ \\d+ *(.*)$")
# The last byte of a page's entry in the page map has the flags "present" and "swapped" at its top.
HAS_CONTENT = bytes(bytearray(int(flags >= 0x40) for flags in range(256)))


class ProcessMemory(object):
    def __init__(self, pid):
        # type: (int) -> None
        self.mappings = [
            (int(start, 16), int(end, 16), name)
            for start, end, kind, name in WRITABLE.findall(read("/proc/%d/maps" % pid))
            # Reading a device's memory can be slow, or have effects.
            if kind == b"p" or not name.startswith(b"/dev/") or name.startswith((b"/dev/zero", b"/dev/shm"))
        ]
        self.memory = open("/proc/%d/mem" % pid, "rb", 0)
        self.pagemap = open("/proc/%d/pagemap" % pid, "rb", 0)

    def close(self):
        # type: () -> None
        self.memory.close()
        self.pagemap.close()

    def read(self, address, size):
        # type: (int, int) -> bytes
        """Short or empty where nothing is mapped."""
        try:
            os.lseek(self.memory.fileno(), address, os.SEEK_SET)
            return os.read(self.memory.fileno(), size)
        except (OSError, OverflowError):
            return b""

    def word(self, address):
        # type: (int) -> int
        data = self.read(address, WORD)
        return int(struct.unpack("L", data)[0]) if len(data) == WORD else 0

    def words(self, address, size):
        # type: (int, int) -> array.array[int]
        return array.array("L", self.read(address, size))

    def pieces(self, start, end):
        # type: (int, int) -> Iterator[tuple[int, bytes]]
        """The pages that have been touched. A reservation of gigabytes costs next to nothing."""
        for first in range(start // PAGE, end // PAGE, PAGEMAP_PAGES):
            os.lseek(self.pagemap.fileno(), first * WORD, os.SEEK_SET)
            entries = os.read(self.pagemap.fileno(), min(PAGEMAP_PAGES, end // PAGE - first) * WORD)
            for run in re.finditer(b"\x01+", entries[WORD - 1 :: WORD].translate(HAS_CONTENT)):
                for page in range(run.start(), run.end(), PIECE_PAGES):
                    address = (first + page) * PAGE
                    yield address, self.read(address, min(PIECE_PAGES, run.end() - page) * PAGE)
