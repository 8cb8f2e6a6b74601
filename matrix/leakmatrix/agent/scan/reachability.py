"""Which of some blocks no pointer leads to. Any word that could be a pointer counts as one."""

import array
import struct
from bisect import bisect_right

from .glibc_heap import HEADER
from .python_objects import PythonObjects

MYPY = False
if MYPY:
    from typing import Iterable, Iterator

    from .process_memory import ProcessMemory

ADDRESS_BITS = (1 << 48) - 1  # some libraries keep a tag in the bits above
DIGIT = 30  # the bits in each 32-bit digit of a Python integer
SPELLING_CHECKS, SAMPLE_BLOCKS = 3, 97
SMALL_BLOCK = 1024


class Marker(object):
    def __init__(self, memory, chunks):
        # type: (ProcessMemory, dict[int, int]) -> None
        self.memory, self.chunks = memory, chunks
        self.objects = PythonObjects(memory)
        self.blocks = sorted(chunk + HEADER for chunk in chunks)
        self.ends = [block - HEADER + chunks[block - HEADER] for block in self.blocks]
        self.identities = {}  # type: dict[int, tuple[int, str]]
        self.unreached = set(self.blocks)
        self.one_digit = {block for block in self.blocks if block < 1 << DIGIT}

    def mark_from(self, data):
        # type: (bytes) -> None
        pending = [data]
        while pending and self.unreached:
            for block in self.pointed_to(pending.pop()):
                if block in self.unreached:
                    self.unreached.remove(block)
                    pending.extend(self.contents(block))

    def contents(self, block):
        # type: (int) -> Iterable[bytes]
        size = self.chunks[block - HEADER]
        if size < 1 << 20:
            return [self.memory.read(block, size - HEADER // 2)]
        return [data for _, data in self.memory.pieces(block - HEADER, block - HEADER + size + 4095)]

    def pointed_to(self, data):
        # type: (bytes) -> Iterator[int]
        low, high = self.blocks[0], self.ends[-1]
        for word in set(array.array("L", data)):
            # ctypes and cffi code keeps addresses as Python integers.
            as_integer = (word >> 32 << DIGIT) | (word & 0xFFFFFFFF)
            for address in (word & ADDRESS_BITS, as_integer):
                if low <= address < high:
                    index = bisect_right(self.blocks, address) - 1
                    if address < self.ends[index] and self.is_reference(address, self.blocks[index]):
                        yield self.blocks[index]
            if word & 0xFFFFFFFF in self.one_digit:
                yield word & 0xFFFFFFFF

    def is_reference(self, address, block):
        # type: (int, int) -> bool
        return block in self.unreached and address >= self.identity(block)[0]

    def identity(self, block):
        # type: (int) -> tuple[int, str]
        if block not in self.identities:
            self.identities[block] = self.objects.identify(block)
        return self.identities[block]

    def outermost(self):
        # type: () -> list[int]
        """The unreached blocks that no other of them points to. It is worth finding out only for Python's objects."""
        blocks = sorted(self.unreached)
        if not any(self.identity(block)[1] for block in blocks[:: 1 + len(blocks) // SAMPLE_BLOCKS]):
            return blocks[:: 1 + len(blocks) // SAMPLE_BLOCKS]
        inner = set()  # type: set[int]
        for block in self.unreached:
            for data in self.contents(block) if self.chunks[block - HEADER] <= SMALL_BLOCK else ():
                inner.update(other for other in self.pointed_to(data) if other != block)
        return sorted(self.unreached - inner or self.unreached)

    def are_spelt_out(self, blocks, roots):
        # type: (list[int], list[bytes]) -> bool
        """Whether the addresses are kept where no word shows them: in a packed record, or as text."""
        native = [block for block in blocks if not self.identity(block)[1]]
        sample = native[:: max(1, len(native) // SPELLING_CHECKS)]
        spellings = [[struct.pack("L", block), b"%d" % block, b"%x" % block] for block in sample]
        reached = (data for block in self.blocks if block not in self.unreached for data in self.contents(block))
        memory = b"".join(roots + list(reached)) if sample else b""
        return bool(sample) and all(any(text in memory for text in each) for each in spellings)
