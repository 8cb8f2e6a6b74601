"""Reads the memory of an agent's processes. The supervisor pauses each, and reads it for us where we may not."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from leakmatrix.measure.process import MeasuredProcess
from leakmatrix.measure.protocol import Paused, Pieces
from leakmatrix.snapshot.memory import PAGE, Memory, ProcFile, ProcMemory, Unreadable

DOING, ATTEMPTS = "a scan", 3
PIECE, PIECES_AT_ONCE = 64 << 10, 8  # a reply must fit in one line of the agent's channel
KEPT_BYTES = 64 << 20  # of compressed pieces, for each process
MOST_PAGES = 2048

T = TypeVar("T")


class Pauses:
    def __init__(self, process: MeasuredProcess) -> None:
        self._process = process
        self._relays: dict[int, Relay] = {}

    def read(self, pid: int, look: Callable[[Memory], T]) -> T:
        """Raises `Unreadable`."""
        for _ in range(ATTEMPTS - 1):  # a thread may have been stopped inside malloc
            with suppress(Unreadable), self._paused(pid) as memory:
                return look(memory)
        with self._paused(pid) as memory:
            return look(memory)

    def is_relayed(self, pid: int) -> bool:
        if direct := self._direct(pid):
            direct.close()
        return not direct

    @contextmanager
    def _paused(self, pid: int) -> Iterator[Memory]:
        paused = self._process.ask("pause", Paused, DOING, pid=pid)
        try:
            if paused.problem:
                raise Unreadable(paused.problem)
            if direct := self._direct(pid):
                with closing(direct):
                    yield direct
            else:
                relay = self._relays.setdefault(pid, Relay(self._process, paused.page_size))
                relay.forget_pages()
                yield relay
        except Unreadable:
            self._process.ask("resume", Paused, DOING)
            raise
        self._process.ask("resume", Paused, DOING)

    def _direct(self, pid: int) -> ProcMemory | None:
        """In a container its id is not the one that we know it by."""
        family = self._process.link.family
        for process in family.descendants(fresh=True) if family else ():
            with suppress(OSError):
                ids = Path(f"/proc/{process.pid}/status").read_bytes().partition(b"\nNSpid:")[2].partition(b"\n")[0]
                if ids.split()[-1:] == [b"%d" % pid]:
                    return ProcMemory(process.pid)
        return None


class Relay:
    """The memory of the process that the supervisor has paused. What has not changed is not sent again."""

    def __init__(self, process: MeasuredProcess, page_size: int) -> None:
        self._process, self.page_size = process, page_size
        self._kept: dict[tuple[ProcFile, int, int], tuple[int, bytes]] = {}  # a checksum, and the piece compressed
        self._room = KEPT_BYTES
        self._pages: dict[int, bytes] = {}

    def forget_pages(self) -> None:
        self._pages = {}

    def read(self, name: ProcFile, offset: int, size: int) -> bytes:
        if name != "mem" or size > PAGE:
            return self._fetch(name, offset, size)
        if len(self._pages) > MOST_PAGES:
            self.forget_pages()
        first = offset - offset % PAGE
        for page in range(first, offset + size, PAGE):
            if page not in self._pages:
                self._pages[page] = self._fetch(name, page, PAGE).ljust(PAGE, b"\0")
        data = b"".join(self._pages[page] for page in range(first, offset + size, PAGE))
        return data[offset - first : offset - first + size]

    def _fetch(self, name: ProcFile, offset: int, size: int) -> bytes:
        keys = [(name, start, min(PIECE, offset + size - start)) for start in range(offset, offset + size, PIECE)]
        data = []
        for place in range(0, len(keys), PIECES_AT_ONCE):
            some = keys[place : place + PIECES_AT_ONCE]
            known = {"sizes": [key[2] for key in some], "checksums": [self._kept.get(key, (-1,))[0] for key in some]}
            reply = self._process.ask("read_paused", Pieces, DOING, name=name, offset=some[0][1], **known)
            data += [self._piece(key, sent) for key, sent in zip(some, reply.pieces, strict=True)]
        return b"".join(data)

    def _piece(self, key: tuple[ProcFile, int, int], sent: bytes | None) -> bytes:
        data = zlib.decompressobj().decompress(self._kept[key][1] if sent is None else sent, key[2])
        if sent is not None:
            self._room += len(self._kept.pop(key, (0, b""))[1])
            if len(sent) <= self._room:
                self._kept[key], self._room = (zlib.crc32(data), sent), self._room - len(sent)
        return data
