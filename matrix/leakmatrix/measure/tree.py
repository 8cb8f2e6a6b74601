"""A process and its descendants, as psutil sees them from outside."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

import psutil

from leakmatrix.samples import Counter, Reading

# Listing every process, or walking page tables, takes milliseconds. Each waits for this many times its last cost.
REST_PER_COST = 50

T = TypeVar("T")


class Throttle:
    def __init__(self) -> None:
        self._next = 0.0

    def run(self, action: Callable[[], T], *, force: bool = False) -> T | None:
        if time.monotonic() < self._next and not force:
            return None
        started = time.thread_time()
        result = action()
        self._next = time.monotonic() + REST_PER_COST * (time.thread_time() - started)
        return result


class Tree:
    def __init__(self, root: psutil.Process) -> None:
        self.root = root
        self._descendants: list[psutil.Process] = []
        self._listing = Throttle()
        self._detail = Throttle()

    def descendants(self, *, fresh: bool = False) -> list[psutil.Process]:
        with suppress(psutil.Error):
            listed = self._listing.run(lambda: self.root.children(recursive=True), force=fresh)
            self._descendants = self._descendants if listed is None else listed
        return self._descendants

    def detail(self, *, force: bool = False) -> Reading | None:
        """USS and PSS of the root, when they are due."""
        with suppress(psutil.Error):
            if info := self._detail.run(self.root.memory_full_info, force=force):
                return {Counter.USS: info.uss} | ({Counter.PSS: info.pss} if hasattr(info, "pss") else {})
        return None


def each(processes: Iterable[psutil.Process], read: Callable[[psutil.Process], int]) -> Iterator[int]:
    """Passes over processes that have ended or are closed to us."""
    for process in processes:
        with suppress(psutil.Error):
            yield read(process)


def resident(processes: Iterable[psutil.Process]) -> int:
    return sum(each(processes, lambda process: process.memory_info().rss))


def descriptors(processes: Iterable[psutil.Process]) -> int:
    return sum(each(processes, psutil.Process.num_fds))


def threads(processes: Iterable[psutil.Process]) -> int:
    return sum(each(processes, psutil.Process.num_threads))
