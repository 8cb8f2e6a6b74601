"""The blocks that stayed allocated, from the profilers' files.

heaptrack_interpret writes a letter and hexadecimal numbers on each line, with tables counted from 1:

s LENGTH TEXT                                    a string
i ADDRESS LIBRARY [FUNCTION [FILE LINE]...]      a frame, and after it the functions that it is inlined into
t FRAME CALLER                                   a stack
a SIZE STACK                                     a kind of allocation, counted from 0
+ KIND, - KIND                                   one was made, or freed
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from mmap import PAGESIZE
from pathlib import Path, PurePath
from typing import NamedTuple

from leakmatrix.errors import LeakmatrixError
from leakmatrix.explain.blocks import block_bytes
from leakmatrix.explain.objects import read_each

MARK_BYTES = 1 << 62  # as in leakmatrix.agent.profiling.heaptrack


class Frame(NamedTuple):
    function: str  # or its offset in the library, such as 0x1f2a0, where the library has no name for it
    library: str

    @property
    def is_named(self) -> bool:
        return not self.function.startswith(("0x", "?"))


class BlockChange(NamedTuple):
    stack: tuple[Frame, ...]  # innermost first
    size: int  # of a block
    blocks: int  # made, less freed


def memray_changes(folder: Path, kind: str, allocator: str) -> list[BlockChange]:
    """`kind` is "heap" or "mappings". The kernel maps whole pages."""
    changes = (change for each in read_each(folder, f"memray-{kind}", list[BlockChange]) for change in each)
    if kind == "heap":
        return [change._replace(size=block_bytes(change.size, allocator)) for change in changes]
    return [change._replace(size=-(-change.size // PAGESIZE) * PAGESIZE) for change in changes]


def heap_changes(folder: Path, allocator: str) -> list[BlockChange]:
    """Between the two marks."""
    tables = _Tables(_load_addresses((folder / "maps").read_text(errors="replace")))
    with (folder / "allocations").open("rb") as stream:
        tables.read_to_mark(stream)
        events = tables.read_to_mark(stream)
    blocks: Counter[int] = Counter()
    for line, count in events.items():
        blocks[int(line[1:], 16)] += count if line.startswith(b"+") else -count
    return [
        BlockChange(tuple(tables.stack(stack)), block_bytes(size, allocator), blocks[kind])
        for kind, (size, stack) in enumerate(tables.kinds)
        if blocks[kind] and size != MARK_BYTES
    ]


def _load_addresses(maps: str) -> dict[str, int]:
    """By file name. A library's first mapping comes first."""
    rows = [line.split(maxsplit=5) for line in reversed(maps.splitlines())]
    return {PurePath(row[5]).name: int(row[0].partition("-")[0], 16) for row in rows if len(row) == 6}


class _Tables:
    def __init__(self, load_addresses: dict[str, int]) -> None:
        self.kinds: list[tuple[int, int]] = []
        self._load_addresses = load_addresses
        self._marks: set[bytes] = set()
        self._rows: dict[bytes, list[bytes]] = {letter: [b""] for letter in (b"s", b"i", b"t")}

    def read_to_mark(self, lines: Iterable[bytes]) -> Counter[bytes]:
        """How often each `+` and `-` line came."""
        events: Counter[bytes] = Counter()
        for line in lines:
            if line[0] in b"+-":
                if line in self._marks:
                    return events
                events[line] += 1
            elif line[:1] in self._rows:
                self._rows[line[:1]].append(line[2:-1])
            elif line[:1] == b"a":
                size, stack = _numbers(line[2:])
                if size == MARK_BYTES:
                    self._marks.add(b"+ %x\n" % len(self.kinds))
                self.kinds.append((size, stack))
        raise LeakmatrixError("heaptrack's recording ends early", "See whether the cache's disk is full.")

    def stack(self, index: int) -> Iterator[Frame]:
        while index:
            frame, index = _numbers(self._rows[b"t"][index])
            if frame:
                yield from self._frames(frame)

    def _frames(self, index: int) -> list[Frame]:
        address, path, *places = _numbers(self._rows[b"i"][index])
        library = PurePath(self._string(path)).name or "unknown"
        functions = list(filter(None, map(self._string, places[::3])))
        return [Frame(function, library) for function in functions or [self._offset(address, library)]]

    def _offset(self, address: int, library: str) -> str:
        # The loader knows a library by a link's name, such as libc.so.6, and the kernel by its target's.
        starts = [
            start for name, start in self._load_addresses.items() if name.startswith(library) and start <= address
        ]
        return hex(address - max(starts)) if starts else "?"

    def _string(self, index: int) -> str:
        return self._rows[b"s"][index].partition(b" ")[2].decode(errors="replace")


def _numbers(row: bytes) -> list[int]:
    return [int(word, 16) for word in row.split()]
