"""Recognises Python's objects among the heap blocks of another process."""

import sys

from .process_memory import WORD

MYPY = False
if MYPY:
    from .process_memory import ProcessMemory

# The measured processes run the same Python as this one.
GC_HEADER = sys.getsizeof([]) - [].__sizeof__()
MANAGED_DICT_HEADER = 2 * WORD
TYPE, TYPE_NAME, TYPE_FLAGS = WORD, 3 * WORD, 21 * WORD
IS_A_TYPE = 1 << 31
LINK_FLAGS = 3


class PythonObjects(object):
    def __init__(self, memory):
        # type: (ProcessMemory) -> None
        self.memory = memory
        self.names = {}  # type: dict[int, str]

    def identify(self, block):
        # type: (int) -> tuple[int, str]
        """The lowest address that a real reference to this block can have, and its type if it is an object.

        The collector's own lists point below that address, at the header, and so reach every container.
        """
        words = self.memory.words(block, MANAGED_DICT_HEADER + GC_HEADER + 2 * WORD)
        for offset in (0, GC_HEADER, MANAGED_DICT_HEADER + GC_HEADER):
            count, kind = words[offset // WORD : offset // WORD + 2] or (0, 0)
            name = self.type_name(kind) if 0 < count & 0xFFFFFFFF < 1 << 31 and kind % WORD == 0 else ""
            if name:
                return block + offset * (offset > 0 and self.is_tracked(block + offset - GC_HEADER)), name
        return block, ""

    def is_tracked(self, header):
        # type: (int) -> bool
        following = self.memory.word(header) & ~LINK_FLAGS
        return self.memory.word(following + WORD) & ~LINK_FLAGS == header

    def type_name(self, kind):
        # type: (int) -> str
        if kind not in self.names:
            word = self.memory.word
            metatype = word(kind + TYPE)
            is_type = metatype and word(metatype + TYPE_FLAGS) & IS_A_TYPE and self.leads_to_type(metatype)
            name = self.memory.read(word(kind + TYPE_NAME), 100).partition(b"\0")[0] if is_type else b""
            self.names[kind] = name.decode("utf-8", "replace")
        return self.names[kind]

    def leads_to_type(self, kind):
        # type: (int) -> bool
        """`type` is its own type."""
        for _ in range(4):
            kind, before = self.memory.word(kind + TYPE), kind
            if kind == before:
                return kind != 0
        return False
