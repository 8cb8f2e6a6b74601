"""The memory of another process: its mappings, and the pages that it has touched."""

import mmap
import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Literal, NamedTuple, Protocol, get_args

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.int64]
ProcFile = Literal["maps", "pagemap", "mem"]
WORD, PAGE, WINDOW = 8, 4096, 1 << 20
OVERLAP_WORDS = 8  # the header of a block that starts in one window may end in the next
LARGEST_READ = 16 << 20
PAGEMAP_PAGES = 1 << 17
HEAP = "[heap]"
MAPS_LINE = re.compile(r"(?m)^([0-9a-f]+)-([0-9a-f]+) (\S+) \S+ \S+ \d+ *(.*)$")
# The last byte of a page's entry in the page map has the flags "present" and "swapped" at its top.
HAS_CONTENT = bytes(flags >= 0x40 for flags in range(256))


class Unreadable(Exception):
    """Says what is not known about a process, as a phrase."""


class Memory(Protocol):
    """All that the engine asks of a process: three of its files in /proc."""

    page_size: int

    def read(self, name: ProcFile, offset: int, size: int) -> bytes:
        """It may be short, and is empty at the end of the file or where nothing is mapped."""


class ProcMemory:
    """On this machine. It does not pause the process. Raises `PermissionError` if the process is closed to us.

    `process_vm_readv` is faster, but it pins pages, and so gives a forked worker its own copy of each shared one.
    """

    def __init__(self, pid: int) -> None:
        self.page_size = mmap.PAGESIZE
        with ExitStack() as stack:
            self._files = {
                name: stack.enter_context(open(f"/proc/{pid}/{name}", "rb", 0)) for name in get_args(ProcFile)
            }
            self.close = stack.pop_all().close

    def read(self, name: ProcFile, offset: int, size: int) -> bytes:
        try:
            return os.pread(self._files[name].fileno(), size, offset)
        except (OSError, OverflowError):
            return b""


class Mapping(NamedTuple):
    start: int
    end: int
    name: str  # empty if it is anonymous

    @property
    def may_hold_blocks(self) -> bool:
        return self.name in ("", HEAP)


class Window(NamedTuple):
    """Up to a megabyte of one mapping. Pages that were never touched are zeros."""

    address: int
    words: Words  # with the overlap
    touched: NDArray[np.bool_]  # for each page

    @property
    def end(self) -> int:
        return self.address + len(self.touched) * PAGE

    @property
    def pages(self) -> Words:
        return self.words[:-OVERLAP_WORDS].reshape(-1, PAGE // WORD)


class Space:
    """A process's writable mappings, and reads that give zeros where a wild pointer leads."""

    def __init__(self, memory: Memory) -> None:
        self._memory, maps = memory, b""
        while more := memory.read("maps", len(maps), WINDOW // 4):
            maps += more
        self.files: set[str] = set()
        self.mappings: list[Mapping] = []
        for start, end, access, name in MAPS_LINE.findall(maps.decode(errors="replace")):
            self.files.add(name)
            # Reading a device's memory can be slow, or have effects.
            is_device = access[3] == "s" and name.startswith(("/dev/", "anon_inode:"))
            if access.startswith("rw") and (not is_device or name.startswith(("/dev/zero", "/dev/shm"))):
                self._add(Mapping(int(start, 16), int(end, 16), "" if name.startswith("[anon:") else name))

    def _add(self, mapping: Mapping) -> None:
        """A fork or `madvise` splits a mapping, even in the middle of a block."""
        last = self.mappings[-1] if self.mappings else None
        if last and (last.end, last.name) == (mapping.start, mapping.name):
            self.mappings[-1] = last._replace(end=mapping.end)
        else:
            self.mappings.append(mapping)

    def library_at(self, address: int) -> Mapping | None:
        """The file whose variables are there. Those that start as zeros follow it, in a small anonymous mapping."""
        place = bisect_right(self.mappings, address, key=lambda mapping: mapping.start) - 1
        mapping, before = self.mappings[place], self.mappings[place - 1]
        if not mapping.name and before.end == mapping.start and address - mapping.start < WINDOW:
            mapping = before
        return mapping if mapping.name.startswith("/") else None

    def read(self, address: int, size: int) -> bytes:
        size = max(0, min(size, LARGEST_READ))
        return (self._memory.read("mem", address, size) if address >= PAGE and size else b"").ljust(size, b"\0")

    def word(self, address: int) -> int:
        return int.from_bytes(self.read(address, WORD), "little", signed=True)

    def words(self, address: int, count: int) -> list[int]:
        return memoryview(self.read(address, count * WORD)).cast("q").tolist()

    def c_string(self, address: int) -> str:
        return self.read(address, 200).partition(b"\0")[0].decode(errors="replace")

    def _touched(self, mapping: Mapping) -> Iterator[tuple[int, int]]:
        page = self._memory.page_size
        for first in range(mapping.start // page, mapping.end // page, PAGEMAP_PAGES):
            entries = self._memory.read("pagemap", first * WORD, min(PAGEMAP_PAGES, mapping.end // page - first) * WORD)
            for run in re.finditer(b"\x01+", entries[WORD - 1 :: WORD].translate(HAS_CONTENT)):
                yield (first + run.start()) * page, (first + run.end()) * page

    def touched_at_multiples(self, mapping: Mapping, alignment: int) -> Iterator[int]:
        if -(-mapping.start // alignment) * alignment < mapping.end:
            for start, end in self._touched(mapping):
                yield from range(-(-start // alignment) * alignment, end, alignment)

    def windows(self, mapping: Mapping) -> Iterator[Window]:
        """A reservation of gigabytes costs next to nothing, and no page is brought into being by our reading it."""
        runs: dict[int, list[tuple[int, int]]] = {}
        for start, end in self._touched(mapping):
            for base in range(start - start % WINDOW, end, WINDOW):
                runs.setdefault(base, []).append((max(start, base), min(end, base + WINDOW)))
        for base, inside in runs.items():
            first, last = inside[0][0], inside[-1][1]
            data = bytearray(last - first + OVERLAP_WORDS * WORD)
            touched = np.zeros((last - first) // PAGE, np.bool_)
            goes_on = base + WINDOW in runs and runs[base + WINDOW][0][0] == last
            for start, end in inside:
                piece = self._memory.read("mem", start, end - start + OVERLAP_WORDS * WORD * (goes_on and end == last))
                data[start - first : start - first + len(piece)] = piece
                touched[(start - first) // PAGE : (end - first) // PAGE] = True
            yield Window(first, np.frombuffer(data, np.int64), touched)
