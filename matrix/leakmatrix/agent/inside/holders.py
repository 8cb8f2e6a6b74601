"""Experiments on the holders that a census found. Each public method answers a request."""

import array
import collections
import ctypes
import re
import sys
from functools import partial

from . import buffers, caches, weighing
from .holder_code import HolderCode, location
from .object_graph import AGENT_PACKAGE, is_users, objects_in_heap, size_below, type_name
from .ownership import WORKLOAD
from .threads import has_sleeper, workload_threads

MYPY = False
if MYPY:
    from typing import Any

    from .gauges import Gauges
    from .places import Place

CLEARABLE = (dict, list, set, collections.deque, bytearray, array.array)  # type: Any
ADDING_METHODS = ("__setitem__", "setdefault", "update", "append", "appendleft", "extend", "insert", "add")
SAMPLED_ENTRIES, MOST_TYPES, RECORD_FIELDS = 32, 3, 16


class Holder(object):
    """Reached through its place where it has one, since the code may put another object there."""

    def __init__(self, item, place, owners):
        # type: (Any, Place | None, list[Any]) -> None
        self.place, self.owners = place, owners
        self.item = None if place else item

    def value(self):
        # type: () -> Any
        return self.place.value() if self.place else self.item

    def length(self):
        # type: () -> int | None
        item = self.value()
        if is_queue(item):
            return int(item.qsize())
        return next((kind.__len__(item) for kind in CLEARABLE if isinstance(item, kind)), None)

    def entries(self):
        # type: () -> list[Any]
        item = self.value()
        if isinstance(item, dict):
            return list(dict.keys(item)) + list(dict.values(item))
        return list(item) if isinstance(item, (list, set, collections.deque)) else []

    def let_go(self):
        # type: () -> None
        """Only in a copy of the process."""
        item = self.value()
        if isinstance(item, (list, bytearray, array.array)):
            del item[:]
        elif isinstance(item, CLEARABLE):
            item.clear()
        elif is_queue(item):
            while not item.empty():
                item.get_nowait()
        elif caches.may_be_cache(type(item)):
            caches.empty(item)
        elif self.place:
            del item
            self.place.write(None)

    def description(self):
        # type: () -> dict[str, Any]
        item, newest = self.value(), self.entries()[-SAMPLED_ENTRIES:]
        kinds = collections.Counter(type_name(type(each)) for each in newest or [item])
        is_record = isinstance(item, array.array) or (
            isinstance(item, (list, collections.deque)) and bool(newest) and all(map(is_row_of_numbers, newest))
        )
        return {"types": [name for name, _ in kinds.most_common(MOST_TYPES)], "is_record": is_record}


def let_go(holders):
    # type: (list[Holder]) -> bool
    for holder in holders:
        holder.let_go()
    return True


def is_queue(item):
    # type: (Any) -> bool
    return type(item).__module__ == "_queue"


def is_row_of_numbers(entry):
    # type: (Any) -> bool
    fields = list(entry.values()) if type(entry) is dict else entry if isinstance(entry, (tuple, list)) else [entry]
    kinds = set(map(type, fields[: RECORD_FIELDS + 1]))
    is_plain = (
        kind in (int, float, bool) or type_name(kind).startswith(("numpy.float", "numpy.int")) for kind in kinds
    )
    return 0 < len(fields) <= RECORD_FIELDS and all(is_plain)


class Holders(object):
    def __init__(self, gauges):
        # type: (Gauges) -> None
        self.gauges = gauges
        self.found = {}  # type: dict[str, list[Holder]]
        self.watched = []  # type: list[tuple[Any, type]]
        self.stack = []  # type: list[Any]
        self.line = None  # type: str | None
        self.numbers = {}  # type: dict[str, list[tuple[Place, Any]]]
        self.scaled = {}  # type: dict[str, float]
        self.weighed = {}  # type: dict[str, int]

    def adopt(self, holders, found):
        # type: (list[dict[str, Any]], dict[str, list[Holder]]) -> list[dict[str, Any]]
        """Keeps a census's holders for the experiments, and adds what can be told of each."""
        self.found.update(found)
        holders = [
            each for each in holders if not (each.get("is_buffer") and self.code_around(each["path"]).is_replaced())
        ]
        for holder, weight in zip(holders, self.weigh([each["path"] for each in holders]) if holders else []):  # noqa: B905
            members = found[holder["path"]]
            holder.update(members[0].description(), entries=sum(each.length() or 0 for each in members))
            if weight and not holder.get("is_buffer"):
                holder["weight"] = max(1, weight["heap"], weight["bundled"])
        return holders

    def has(self, path):
        # type: (str) -> bool
        return path in self.found

    def size(self, path):
        # type: (str) -> int
        """Its entries, or else its bytes; -1 if it cannot be weighed."""
        lengths = [holder.length() for holder in self.found.get(path, [])]
        if None not in lengths:
            return sum(filter(None, lengths))
        weight = self.weigh([path])[0]
        if weight and not objects_in_heap():  # their arenas come back too unevenly to be weighed
            return weight["heap"] + weight["bundled"] + size_below([holder.value() for holder in self.found[path]])
        return max(0, *weight.values()) if weight else -1

    def mark(self, path):
        # type: (str) -> int
        """Changes when an entry does."""
        return hash(tuple(id(entry) for holder in self.found.get(path, []) for entry in holder.entries()))

    def weigh(self, paths):
        # type: (list[str]) -> list[dict[str, int] | None]
        groups = [self.found.get(path, []) for path in paths]
        if not any(groups):
            return [{} for _ in paths]
        return weighing.weights(self.gauges, [self.forget] + [partial(let_go, group) for group in groups])[1:]

    def written(self, paths):
        # type: (list[str]) -> int
        return sum(buffers.written_bytes(each.value()) for path in paths for each in self.found.get(path, []))

    def empty(self, paths):
        # type: (list[str]) -> bool
        for holder in (each for path in paths for each in self.found.get(path, [])):
            caches.empty(holder.value())
        return True

    def weigh_names(self, roots):
        # type: (list[tuple[str, Any]]) -> list[dict[str, Any]]
        """The workload's variables that keep more alive than they did the last time."""
        named = weighing.users_names(roots)
        drops = [partial(weighing.drop, place) for _, place in named]  # type: list[Any]
        weights = weighing.weights(self.gauges, [self.forget] + drops)[1:]
        grown, before, self.weighed = [], self.weighed, {}
        for (path, place), weight in zip(named, weights):  # noqa: B905
            self.weighed[path] = total = max(weight.values()) if weight else 0
            if total > before.get(path, total):
                self.found[path] = [Holder(None, place, [])]
                kind = type_name(type(place.value()))
                holder = {"path": path, "bytes": total - before[path], "total": total, "weight": total}
                grown.append(dict(holder, types=[kind], kept_by=WORKLOAD, is_native=True))
        return grown

    def forget(self):
        # type: () -> bool
        """In a copy, so that our own references keep nothing alive."""
        self.found, self.numbers = {}, {}
        return True

    def watch(self, path):
        # type: (str) -> bool
        """Notes the stack that next adds to it, in whichever thread, by giving it a subclass until `study`."""
        for item in (holder.value() for holder in self.found.get(path, [])[:SAMPLED_ENTRIES]):
            kind = type(item)
            if isinstance(item, (dict, list, set, collections.deque)):
                methods = {name: self.noting(getattr(kind, name)) for name in ADDING_METHODS if hasattr(kind, name)}
                try:
                    set_type(item, type(kind.__name__, (kind,), dict(methods, __slots__=())))
                    self.watched.append((item, kind))
                except Exception:  # it takes no subclass
                    continue
        return True

    def noting(self, method):
        # type: (Any) -> Any
        def noted(*arguments, **keywords):
            # type: (*Any, **Any) -> Any
            frame = None if self.stack else sys._getframe(1)
            while frame:
                module = str(frame.f_globals.get("__name__"))
                if not self.line and is_users(module):
                    self.line = location(frame.f_code, frame.f_lineno)
                self.stack += [] if module.startswith(AGENT_PACKAGE) else [frame]
                frame = frame.f_back
            return method(*arguments, **keywords)

        return noted

    def study(self, path):
        # type: (str) -> dict[str, Any]
        while self.watched:
            set_type(*self.watched.pop())
        code, line = self.code_around(path), self.line
        self.stack, self.line = [], None
        compared = set()
        seen = {}  # type: dict[str, list[tuple[Place, Any]]]
        for place, is_compared in code.numbers():
            if type(place.value()) in (int, float) and 1 < abs(place.value()) < float("inf"):
                seen.setdefault(place.name, []).append((place, place.value()))
                compared.update([place.name] * is_compared)
        self.numbers.update(seen)
        has_timer = "uvloop" in sys.modules or has_sleeper()
        return {
            "line": line or code.adding_line(),
            "numbers": {name: name in compared for name in seen},
            "may_be_reaped": has_timer and code.is_cleaned_elsewhere(),
            "has_other_threads": bool(workload_threads()),
        }

    def code_around(self, path):
        # type: (str) -> HolderCode
        name = re.findall(r"\w+", re.sub(r"<\w+>", "", path))[-1]
        return HolderCode(name, [each for holder in self.found.get(path, [])[:1] for each in holder.owners], self.stack)

    def settings(self, names):
        # type: (list[str]) -> dict[str, float]
        """Of these numbers, those that have not changed since `study`. The others are counters."""
        for name in set(names) & set(self.numbers):
            self.numbers[name] = [(place, value) for place, value in self.numbers[name] if place.value() == value]
        return {name: max(abs(value) for _, value in self.numbers[name]) for name in names if self.numbers.get(name)}

    def scale(self, factors):
        # type: (dict[str, float]) -> bool
        """Every other number gets its own value back."""
        for name in list(self.scaled) + list(factors) if factors != self.scaled else ():  # two may lead to one place
            for place, value in self.numbers.get(name, []):
                place.write(scaled(value, factors[name]) if name in factors else value)
        self.scaled = factors
        return True


def scaled(value, factor):
    # type: (Any, float) -> Any
    """A small whole number may count megabytes, so it becomes a fraction."""
    if type(value) is float or (abs(value * factor) < 1 and abs(value) < 1000):
        return value * factor
    return int(max(1, round(abs(value) * factor))) * (1 if value > 0 else -1)


def set_type(item, kind):
    # type: (Any, type) -> None
    try:
        item.__class__ = kind
    except TypeError:  # Python refuses that for built-in types, though a subclass without slots has their layout
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(kind))
        ctypes.c_void_p.from_address(id(item) + object.__basicsize__ - ctypes.sizeof(ctypes.c_void_p)).value = id(kind)
