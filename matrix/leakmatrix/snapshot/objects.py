"""Reads single Python objects: their attributes, lengths and limits. A running process may change them meanwhile."""

from collections.abc import Iterator
from typing import NamedTuple

from leakmatrix.snapshot import python_types
from leakmatrix.snapshot.layouts import Layout
from leakmatrix.snapshot.memory import LARGEST_READ, WORD, Space
from leakmatrix.snapshot.python_types import DEQUE, LRU_CACHE, PythonType, Types

# In bytes, and the same in every layout.
LENGTH, SET_LENGTH, STRING_STATE = 16, 24, 32
DICT_KEYS, MANAGED_DICT = 32, -24
DEQUE_LIMIT, LRU_DICT, LRU_LIMIT = 64, 72, 96
IS_COMPACT, IS_ASCII = 0x20, 0x40
MEMBER_WORDS, OBJECT_MEMBERS, MOST_MEMBERS = 5, (6, 16), 256
TAG_BITS = 3  # from Python 3.14 on, a frame's references have flags
DEQUE_BLOCK = 64  # entries
MOST_ENTRIES, MOST_CHARACTERS = 4096, 1024
# Classes that declare a limit: the attribute that has it, and the one that has or counts the entries.
DECLARED_LIMITS = (("maxsize", "queue"), ("_maxsize", "_queue"), ("_Cache__maxsize", "_Cache__currsize"))


class Frame(NamedTuple):
    globals: int
    function: str
    variables: dict[int, str]  # by the address of the value


class Objects:
    def __init__(self, space: Space, types: Types, layout: Layout) -> None:
        self._space, self._types, self.layout = space, types, layout
        self._names: dict[int, str] = {}  # every module has the same few

    def type_of(self, address: int) -> PythonType:
        return self._types.at(self._space.word(address + python_types.TYPE * WORD))

    def text(self, address: int) -> str:
        """Empty for what is no string."""
        state = self._space.word(address + STRING_STATE)
        if not state & IS_COMPACT or self.type_of(address).kind != "str":
            return ""
        width = state >> 2 & 7
        start = self.layout.ascii_text if state & IS_ASCII else self.layout.other_text
        data = self._space.read(address + start, min(self._space.word(address + LENGTH), MOST_CHARACTERS) * width)
        return data.decode({2: "utf-16-le", 4: "utf-32-le"}.get(width, "latin-1"), "replace")

    def items(self, dictionary: int, most: int = MOST_ENTRIES) -> list[tuple[int, int]]:
        keys, values = self._space.words(dictionary + DICT_KEYS, 2)
        return self._entries(keys, values, most)

    def _entries(self, keys: int, values: int, most: int = MOST_ENTRIES) -> list[tuple[int, int]]:
        start, width, count = self._table(keys)
        count = min(count, most)
        words = self._space.words(start, count * width)
        found = self._space.words(values + self.layout.values_header, count) if values else words[width - 1 :: width]
        return [(key, value) for key, value in zip(words[width - 2 :: width], found, strict=True) if key and value]

    def _table(self, keys: int) -> tuple[int, int, int]:
        """Where a dictionary's entries start, the words in each, and how many there are."""
        _, size, _, third, fourth = self._space.words(keys, 5)
        if self.layout.has_small_keys:
            return keys + 32 + (1 << (size >> 8 & 63)), 2 if size >> 16 & 255 else 3, third
        return keys + 40 + size * (1 if size <= 0xFF else 2 if size <= 0xFFFF else 4), 3, fourth

    def buffer(self, address: int, kind: str) -> tuple[int, int]:
        """Where the entries of a list, set or dictionary start, and their size."""
        length, items, keys_or_mask, table = self._space.words(address + LENGTH, 4)
        if kind == "dict":
            start, width, count = self._table(keys_or_mask)
            return start, width * count * WORD
        return (items, length * WORD) if kind == "list" else (table, (keys_or_mask + 1) * 2 * WORD)

    def named(self, items: list[tuple[int, int]]) -> dict[str, int]:
        self._names |= {key: self.text(key) for key, _ in items if key not in self._names}
        return {self._names[key]: value for key, value in items}

    def namespace(self, address: int) -> int:
        """The address of its `__dict__`, or 0."""
        kind = self.type_of(address)
        if kind.flags & python_types.HAS_MANAGED_DICT and self.layout.instance_values:
            found = self._space.word(address + MANAGED_DICT)
            return 0 if found & 1 else found
        return self._space.word(address + kind.dict_offset) if kind.dict_offset > 0 else 0

    def attributes(self, address: int) -> list[tuple[int, int]]:
        """Names and values, whether or not it has made a dictionary of them."""
        if namespace := self.namespace(address):
            return self.items(namespace)
        kind, values = self.type_of(address), 0
        if kind.flags & python_types.HAS_MANAGED_DICT:
            match self.layout.instance_values:
                case "before the dictionary":
                    values = self._space.word(address + MANAGED_DICT - WORD)
                case "in place of the dictionary":
                    values = (tagged := self._space.word(address + MANAGED_DICT)) and tagged + 1
                case "inline" if kind.flags & python_types.HAS_INLINE_VALUES:
                    values = address + kind.basic_size
        return (
            self._entries(self._space.word(kind.address + self.layout.type_qualname + WORD), values) if values else []
        )

    def members(self, address: int) -> Iterator[tuple[str, int]]:
        """Its slots, and the fields that a type written in C shows."""
        for base in self._types.bases(self.type_of(address).address):
            table = self._space.word(base + python_types.MEMBERS * WORD)
            for place in range(MOST_MEMBERS):
                name, form, offset = self._space.words(table + place * MEMBER_WORDS * WORD, 3)
                if not table or not name:
                    break
                if form & 0xFFFFFFFF in OBJECT_MEMBERS:
                    yield self._space.c_string(name), self._space.word(address + offset)

    def may_hold(self, address: int, value: int) -> bool:
        """False only for an object whose references are all known, and do not include this one."""
        kind = self.type_of(address)
        if kind.name == DEQUE:
            return self._deque_may_hold(address, value)
        if not kind.is_flat or kind.kind not in ("", "tuple", "list", "set", "frozenset", "dict"):
            return True
        entries = self.tuple_items(address) if kind.kind == "tuple" else []
        if kind.kind == "dict":
            entries = [each for _, each in self.items(address)]  # an instance's has its values elsewhere
        if kind.kind not in ("", "tuple"):
            start, size = self.buffer(address, kind.kind)
            if size > LARGEST_READ or value.to_bytes(WORD, "little") in self._space.read(start, size):
                return True
        named = [each for _, each in (*self.attributes(address), *self.members(address))]
        return value in (*entries, *named, self.namespace(address))

    def _deque_may_hold(self, address: int, value: int) -> bool:
        left, block, _, first = self._space.words(address + LENGTH, 4)
        if left > MOST_ENTRIES * DEQUE_BLOCK:
            return True
        while left > 0 and 0 <= first < DEQUE_BLOCK:
            _, *entries, block = self._space.words(block, DEQUE_BLOCK + 2)
            if value in entries[first : first + left]:
                return True
            left, first = left - (DEQUE_BLOCK - first), 0
        return False

    def class_name(self, address: int) -> tuple[str, str]:
        """Its module, and its name there."""
        kind = self._types.at(address)
        if "." in kind.name or not kind.flags & python_types.IS_HEAP_TYPE:
            module, _, name = kind.name.rpartition(".")
            return module or "builtins", name
        namespace = self.named(self.items(self._space.word(address + python_types.DICT * WORD)))
        module = self.text(namespace.get("__module__", 0))
        return module, self.text(self._space.word(address + self.layout.type_qualname)) or kind.name

    def tuple_items(self, address: int) -> list[int]:
        count = min(self._space.word(address + LENGTH), MOST_ENTRIES)
        return self._space.words(address + self.type_of(address).basic_size, count)

    def length(self, address: int, kind: str) -> int:
        """Of one of the `COLLECTIONS`."""
        if kind == LRU_CACHE:
            address = self._space.word(address + LRU_DICT)
        return self._space.word(address + (SET_LENGTH if kind in ("set", "frozenset") else LENGTH))

    def fill(self, address: int) -> tuple[int, int] | None:
        """How many entries it has and may have, if it declares a limit."""
        kind = self.type_of(address).kind
        if kind in (DEQUE, LRU_CACHE):
            limit = self._space.word(address + (DEQUE_LIMIT if kind == DEQUE else LRU_LIMIT))
            return (self.length(address, kind), limit) if limit > 0 else None
        named = {} if kind else self.named(self.attributes(address))
        for limit_name, entries_name in DECLARED_LIMITS:
            if entries_name in named and (limit := self._count(named.get(limit_name, 0))):
                return self._count(named[entries_name]), limit
        return None

    def _count(self, address: int) -> int:
        """An integer's value, or a collection's length."""
        kind = self.type_of(address).kind
        if kind != "int":
            return self.length(address, kind) if kind in python_types.COLLECTIONS else 0
        size, digits = self._space.words(address + LENGTH, 2)
        if self.layout.has_tagged_integers:
            size = 0 if size & 3 else size >> 3
        return {1: digits & 0xFFFFFFFF, 2: (digits >> 32 << 30) | (digits & 0xFFFFFFFF)}.get(size, 0)

    def variable_names(self, code: int) -> list[str]:
        tuples = (self._space.word(code + offset) for offset in self.layout.code_variables)
        return [self.text(name) for each in tuples for name in self.tuple_items(each)]

    def frame(self, address: int) -> Frame | None:
        layout, word = self.layout, self._space.word
        code, namespace = word(address + layout.frame_code) & ~TAG_BITS, word(address + layout.frame_globals)
        if self.type_of(code).kind != "code" or self.type_of(namespace).kind != "dict":
            return None
        if (
            not layout.has_frame_objects
            and self.type_of(word(address + layout.frame_globals - WORD)).kind != "function"
        ):
            return None
        names = self.variable_names(code)
        values = self._space.words(address + layout.frame_variables, len(names))
        variables = {value & ~TAG_BITS: name for name, value in zip(names[::-1], values[::-1], strict=True) if value}
        return Frame(namespace, self.text(word(code + layout.code_name)), variables)
