"""Whole cells wait on disk until their page is drawn, so that memory does not grow with their samples."""

import pickle
from collections.abc import Iterable, Iterator
from typing import IO

from matrix.report.rows import Row
from matrix.results.model import Cell


class Spool:
    """`stream` is a private, nameless file: nothing is unpickled that this object did not pickle."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._offsets = [0]

    def keeping(self, cells: Iterable[Cell]) -> Iterator[Cell]:
        for cell in cells:
            self._offsets.append(self._offsets[-1] + self._stream.write(pickle.dumps(cell)))
            yield cell

    def cell(self, row: Row) -> Cell:
        start, end = self._offsets[row.position : row.position + 2]
        self._stream.seek(start)
        cell: Cell = pickle.loads(self._stream.read(end - start))
        return cell
