"""Remembers what each page was drawn from, so that a run draws only the pages that it changed."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import msgspec

from leakmatrix.files import write_atomically

FILE_NAME = ".report.drawn"
PACKAGE = Path(__file__).parents[2]


class Drawn:
    def __init__(self, out: Path) -> None:
        self._out = out
        self._now: dict[str, str] = {}
        try:
            self._before = msgspec.json.decode((out / FILE_NAME).read_bytes(), type=dict[str, str])
        except (OSError, msgspec.DecodeError):
            self._before = {}

    def is_current(self, page: str, inputs: str) -> bool:
        return page in self._before and self._before[page] == self._stamp(page, inputs)

    def note(self, page: str, inputs: str) -> None:
        self._now[page] = self._stamp(page, inputs)

    def save(self) -> None:
        write_atomically(self._out / FILE_NAME, msgspec.json.encode(self._now))

    def _stamp(self, page: str, inputs: str) -> str:
        """It changes if anyone touches the page."""
        try:
            status = (self._out / page).stat()
        except OSError:
            return ""
        return f"{inputs} {status.st_size} {status.st_mtime_ns}"


def fingerprint(parts: Iterable[str]) -> str:
    return hashlib.sha256(ascii([_code(), *parts]).encode()).hexdigest()[:16]


@cache
def _code() -> str:
    """Changes with any upgrade or edit of what draws the pages."""
    files = (*PACKAGE.glob("*.py"), *PACKAGE.glob("analysis/*.py"), *PACKAGE.glob("report/site/**/*.*"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files) if path.suffix != ".pyc")).hexdigest()
