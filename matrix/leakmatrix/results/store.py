"""A results folder: one JSON file for each cell under `cells/`."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec

from leakmatrix.errors import LeakmatrixError, UsageError
from leakmatrix.files import write_atomically
from leakmatrix.results.model import FORMAT, Cell

# A cell is about 20 KiB. The limit keeps a foreign file from filling memory.
MAX_FILE_BYTES = 4 << 20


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
            "Fix that and run the same command again: finished cells are kept.",
        ) from error


def find(folder: Path, probe: str, key: str, machine_id: str) -> Cell | None:
    try:
        return read(_path(folder, probe, key, machine_id))
    except UnreadableResult:
        return None


def read(path: Path) -> Cell:
    try:
        if not path.is_file():
            raise UnreadableResult(f"{path}: not a regular file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UnreadableResult(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB for a cell")
        text = path.read_text(encoding="utf-8-sig")
        version = msgspec.json.decode(text, type=_Header).format
        if version > FORMAT:
            raise UnreadableResult(f"{path}: format {version} is newer than this leakmatrix reads ({FORMAT}); upgrade")
        return msgspec.json.decode(text, type=Cell)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise UnreadableResult(f"{path}: not a whole result: {error}") from error


def read_all(sources: Iterable[Path], skipped: Callable[[str], None]) -> Iterator[Cell]:
    """Every cell in these files and folders, one at a time. `skipped` hears of each file that cannot be read."""
    for source in sources:
        if not source.exists():
            raise UsageError(f"{source}: no such file or folder")
        for path in _cell_files(source):
            try:
                yield read(path)
            except UnreadableResult as error:
                skipped(str(error))


def _cell_files(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    return sorted(source.glob("*.json" if source.resolve().name == "cells" else "**/cells/*.json"))


def _path(folder: Path, probe: str, key: str, machine_id: str) -> Path:
    label = re.sub(r"[^A-Za-z0-9_]+", "-", probe).strip("-")[:100]
    return folder / "cells" / f"{label}-{key}-{machine_id}.json"
