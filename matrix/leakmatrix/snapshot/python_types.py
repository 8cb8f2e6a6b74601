"""Recognises Python's objects among blocks, by their types. That is the same in every CPython with a GIL."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leakmatrix.snapshot.memory import WORD, Space, Window, Words

TYPE, REFERENT = 1, 2  # words of any object, and of a weak reference
NAME, BASIC_SIZE, ITEM_SIZE, FLAGS, MEMBERS, BASE, DICT, DICT_OFFSET = 3, 4, 5, 21, 30, 32, 33, 36  # of a type
HAS_INLINE_VALUES, HAS_MANAGED_DICT, IS_HEAP_TYPE, IS_READY, HAS_GC, IS_A_TYPE = (
    1 << bit for bit in (2, 4, 9, 12, 14, 31)
)
# How many words may come before an object in its block: the collector's, and from 3.11 on an instance's dictionary.
HEADERS = (0, 2, 3, 4)
LIKELY_REFERENCES, IMMORTAL = 1 << 22, 1 << 31
MOST_TYPES, MOST_BASES, RECENT = (1 << 16) - 1, 32, 1 << 14
LRU_CACHE, DEQUE, ARRAY, NDARRAY = "functools._lru_cache_wrapper", "collections.deque", "array.array", "numpy.ndarray"
COLLECTIONS = frozenset({"dict", "list", "tuple", "set", "frozenset", DEQUE, LRU_CACHE})
WEAK = frozenset({"weakref", "weakref.ReferenceType", "weakproxy", "weakref.ProxyType", "weakref.CallableProxyType"})
# What these point to is not theirs: it is a neighbour in a list, a cache of the interpreter's, or data by chance.
OWN_NOTHING = WEAK | {"str", "bytes", "int", "float", "code"}
GENERATORS = frozenset({"generator", "coroutine", "async_generator"})
KINDS = (
    COLLECTIONS
    | OWN_NOTHING
    | GENERATORS
    | {"type", "module", "function", "cell", "frame", "bytearray", ARRAY, NDARRAY}
)
# The largest that a plain instance or dictionary is, with a `__dict__` and weak references. An OrderedDict is larger.
FLAT_SIZES = {"": 32, "dict": 72}


class Trait:
    HAS_HEADER, HAS_LINKS, IS_WEAK, IS_INTEGER, HAS_BUFFER, IS_SET, IS_SIZED = (1 << bit for bit in range(7))


class PythonType(NamedTuple):
    address: int = 0
    name: str = ""
    kind: str = ""  # the one of `KINDS` that it derives from
    flags: int = 0
    basic_size: int = 0
    dict_offset: int = 0
    item_size: int = 0

    @property
    def is_sized(self) -> bool:
        """An instance ends after its basic size, or a tuple after its items."""
        return not self.flags & HAS_INLINE_VALUES and (not self.item_size or self.name == "tuple")

    @property
    def is_flat(self) -> bool:
        """Its buffers point only to objects. Those of a deque, or of a type written in C, may lead to more buffers."""
        if self.kind in (DEQUE, LRU_CACHE) or self.basic_size > FLAT_SIZES.get(self.kind, self.basic_size):
            return False
        return bool(self.kind or self.dict_offset or self.flags & HAS_MANAGED_DICT)

    @property
    def traits(self) -> int:
        return (
            Trait.HAS_HEADER * bool(self.flags & (HAS_GC | HAS_MANAGED_DICT))
            | Trait.HAS_LINKS * bool(self.flags & HAS_GC)
            | Trait.IS_WEAK * (self.kind in WEAK)
            | Trait.IS_INTEGER * (self.name in ("int", "long"))
            | Trait.HAS_BUFFER * (self.kind in ("list", "dict", "set"))
            | Trait.IS_SET * (self.kind == "set")
            | Trait.IS_SIZED * self.is_sized
        )


class Types:
    """Numbers the types that it meets. Number 0 is for what is no object."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._numbers: dict[int, int] = {}
        self._recent, self._recent_numbers = np.zeros((2, RECENT), np.int64)  # the same, as a table for numpy
        self.known = [PythonType()]
        self.traits = np.zeros(MOST_TYPES, np.uint8)  # by number

    def __getitem__(self, number: int) -> PythonType:
        return self.known[number]

    def at(self, address: int) -> PythonType:
        return self.known[self._number(address)]

    def are(self, *kinds: str) -> NDArray[np.bool_]:
        """For each number."""
        return np.array([each.kind in kinds for each in self.known])

    def identify(self, window: Window, places: Words, sizes: Words) -> tuple[Words, Words]:
        """For the blocks at these words: the number of each one's type, and how many words come before its object."""
        numbers, headers = np.zeros((2, len(places)), np.int64)
        left = np.arange(len(places))
        for header in HEADERS:
            count = window.words[places[left] + header]
            low = count & 0xFFFFFFFF
            is_count = (count & 0xFFFF << 32 == 0) & (low > 0) & ((low < LIKELY_REFERENCES) | (low >= IMMORTAL))
            tried = left[is_count & (sizes[left] >= (header + 2) * WORD)]
            found = self._numbers_of(window.words[places[tried] + header + TYPE])
            fits = (found > 0) & ((self.traits[found] & Trait.HAS_HEADER != 0) == (header > 0))
            numbers[tried[fits]], headers[tried[fits]] = found[fits], header
            left = left[numbers[left] == 0]
        return numbers, headers

    def _numbers_of(self, addresses: Words) -> Words:
        slots = addresses >> 4 & RECENT - 1
        numbers: Words = self._recent_numbers[slots]
        missed = np.flatnonzero(self._recent[slots] != addresses)
        numbers[missed] = 0
        missed = missed[(addresses[missed] & ~0xFFFF_FFFF_FFF8 == 0) & (addresses[missed] > 1 << 22)]
        if len(missed):
            distinct, which = np.unique(addresses[missed], return_inverse=True)
            found = np.array([self._number(address) for address in distinct.tolist()])
            numbers[missed] = found[which]
            slots = distinct[found > 0] >> 4 & RECENT - 1
            self._recent[slots], self._recent_numbers[slots] = distinct[found > 0], found[found > 0]
        return numbers

    def _number(self, address: int) -> int:
        if address not in self._numbers:
            if len(self.known) == MOST_TYPES or not (found := self._read(address)):
                return 0
            self._numbers[address] = len(self.known)
            self.traits[len(self.known)] = found.traits
            self.known.append(found)
        return self._numbers[address]

    def _read(self, address: int) -> PythonType | None:
        space = self._space
        words = space.words(address, DICT_OFFSET + 1)
        is_type = words[0] and words[FLAGS] & IS_READY and 0 < words[FLAGS] < 1 << 32 and words[TYPE]
        if not (is_type and space.word(words[TYPE] + FLAGS * WORD) & IS_A_TYPE and self._leads_to_type(words[TYPE])):
            return None
        name = space.c_string(words[NAME])
        fields = (words[each] for each in (FLAGS, BASIC_SIZE, DICT_OFFSET, ITEM_SIZE))
        return PythonType(address, name, self._kind(address), *fields)

    def _leads_to_type(self, address: int) -> bool:
        """`type` is its own type."""
        for _ in range(4):
            address, before = self._space.word(address + TYPE * WORD), address
            if address == before:
                return address != 0
        return False

    def bases(self, address: int) -> list[int]:
        """From the type itself on."""
        found: list[int] = []
        while address and len(found) < MOST_BASES:
            found.append(address)
            address = self._space.word(address + BASE * WORD)
        return found

    def _kind(self, address: int) -> str:
        """A class that is only called `list` is no list. The name of one written in Python has no dot."""
        for base in reversed(self.bases(address)):
            name = self._space.c_string(self._space.word(base + NAME * WORD))
            if name in KINDS and ("." in name or not self._space.word(base + FLAGS * WORD) & IS_HEAP_TYPE):
                return name
        return ""
