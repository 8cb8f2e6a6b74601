"""Whole cells wait on disk until their page is drawn, so that memory does not grow with their samples."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import IO

import msgspec
from msgspec.structs import replace

from leakmatrix.analysis.rows import Row
from leakmatrix.report.site.charts import drawable
from leakmatrix.results.cell import Cell, ProbeRecord
from leakmatrix.text import digest, slug


class Spool:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._offsets = [0]
        self._digests: list[str] = []
        self._source_pages: list[str] = []
        self._pages_by_code: dict[tuple[str, ...], str] = {}
        self.probes: dict[str, ProbeRecord] = {}  # those whose code is stored, by their page
        # Each cell is wanted again as a neighbour, on the page before or after its own.
        self._read = lru_cache(maxsize=128)(self._read_at)

    def keeping(self, cells: Iterable[Cell]) -> Iterator[Cell]:
        for cell in cells:
            page = self._source_page(cell.probe_file)
            # The page's name stands for the code, and changes with it.
            content = _encoded(replace(drawable(cell), probe_file=replace(cell.probe_file, source=page, imported={})))
            self._offsets.append(self._offsets[-1] + self._stream.write(content))
            self._digests.append(hashlib.sha256(content).hexdigest()[:16])
            self._source_pages.append(page)
            yield cell

    def digest(self, row: Row) -> str:
        return self._digests[row.position]

    def source_page(self, row: Row) -> str:
        return self._source_pages[row.position]

    def cell(self, row: Row) -> Cell:
        return self._read(row.position)

    def _source_page(self, probe: ProbeRecord) -> str:
        """Many cells share a probe's code, so it has a page of its own. Empty if the code is not stored."""
        code = (probe.sha256, probe.file, probe.source, *(part for file in probe.imported.items() for part in file))
        if probe.source and code not in self._pages_by_code:
            self._pages_by_code[code] = page = f"sources/{slug(probe.file)}_{digest(*code)}.html"
            self.probes[page] = probe
        return self._pages_by_code.get(code, "")

    def _read_at(self, position: int) -> Cell:
        start, end = self._offsets[position : position + 2]
        self._stream.seek(start)
        content = self._stream.read(end - start)
        if content.startswith(b"{"):
            return msgspec.json.decode(content, type=Cell)
        return msgspec.msgpack.decode(content, type=Cell)


def _encoded(cell: Cell) -> bytes:
    """JSON cannot hold the infinity that a fresh cell may have, nor MessagePack the huge integer that a file may."""
    try:
        return msgspec.msgpack.encode(cell)
    except OverflowError:
        return msgspec.json.encode(cell)
