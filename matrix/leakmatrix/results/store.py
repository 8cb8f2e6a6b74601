"""A results folder: under `cells/`, a JSON file for each cell, or JSON Lines files with many."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import msgspec

from leakmatrix.errors import LeakmatrixError, UsageError
from leakmatrix.files import write_atomically
from leakmatrix.results.cell import FORMAT, Cell

# A cell is about 20 KiB. The limit keeps a foreign file from filling memory.
MAX_CELL_BYTES = 4 << 20
MANY = ".jsonl"
_CELL = msgspec.json.Decoder(Cell)


class _Header(msgspec.Struct):
    format: int


class UnreadableResult(LeakmatrixError):
    pass


def save(folder: Path, cell: Cell) -> None:
    path = _path(folder, cell.probe, cell.key, cell.machine.id)
    try:
        write_atomically(path, msgspec.json.encode(cell) + b"\n")
    except OSError as error:
        raise LeakmatrixError(
            f"cannot write {path}: {error.strerror}",
            "Fix that and run the same command with --resume: finished cells are kept.",
        ) from error


def find(folder: Path, probe: str, key: str, machine_id: str) -> Cell | None:
    try:
        return read(_path(folder, probe, key, machine_id))
    except UnreadableResult:
        return None


def read(path: Path) -> Cell:
    return _decode(_content(path), str(path))


def read_all(sources: Iterable[Path], skipped: Callable[[str], None]) -> Iterator[Cell]:
    """Every cell in these files and folders, one at a time. `skipped` hears of each that cannot be read."""
    return (cell for cell, _ in read_as_stored(sources, skipped))


def read_as_stored(sources: Iterable[Path], skipped: Callable[[str], None]) -> Iterator[tuple[Cell, bytes]]:
    """Each cell with its JSON."""
    for path in (path for source in sources for path in _cell_files(source)):
        try:
            for content, where in _lines(path) if path.suffix == MANY else [(_content(path), str(path))]:
                try:
                    yield _decode(content, where), content
                except UnreadableResult as error:
                    skipped(str(error))
        except UnreadableResult as error:
            skipped(str(error))


def _cell_files(source: Path) -> list[Path]:
    if not source.exists():
        raise UsageError(f"{source}: no such file or folder")
    if not source.is_dir():
        return [source]
    found = source.glob("*.json*" if source.resolve().name == "cells" else "**/cells/*.json*")
    return sorted(path for path in found if path.suffix in (".json", MANY))


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        if not path.is_file():
            raise UnreadableResult(f"{path}: not a regular file")
        with path.open("rb", buffering=1 << 16) as stream:
            yield stream
    except OSError as error:
        raise UnreadableResult(f"{path}: {error.strerror}") from error


def _content(path: Path) -> bytes:
    with _opened(path) as stream:
        _refuse_large(os.fstat(stream.fileno()).st_size, str(path))
        return stream.read().removeprefix(BOM_UTF8)


def _lines(path: Path) -> Iterator[tuple[bytes, str]]:
    with _opened(path) as stream:
        for number, line in enumerate(iter(partial(stream.readline, MAX_CELL_BYTES + 1), b""), 1):
            _refuse_large(len(line), f"{path}, from line {number}")
            if not line.isspace():
                yield line.removeprefix(BOM_UTF8), f"{path}, line {number}"


def _refuse_large(size: int, where: str) -> None:
    if size > MAX_CELL_BYTES:
        raise UnreadableResult(f"{where}: larger than the limit of {MAX_CELL_BYTES >> 20} MiB for a cell")


def _decode(content: bytes, where: str) -> Cell:
    try:
        try:
            return _CELL.decode(content)
        except msgspec.ValidationError:
            if (version := msgspec.json.decode(content, type=_Header).format) > FORMAT:
                problem = f"format {version} is newer than this leakmatrix reads ({FORMAT}); upgrade"
                raise UnreadableResult(f"{where}: {problem}") from None
            raise
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise UnreadableResult(f"{where}: not a whole result: {error}") from error


def _path(folder: Path, probe: str, key: str, machine_id: str) -> Path:
    label = re.sub(r"[^A-Za-z0-9_]+", "-", probe).strip("-")[:100]
    return folder / "cells" / f"{label}-{key}-{machine_id}.json"
