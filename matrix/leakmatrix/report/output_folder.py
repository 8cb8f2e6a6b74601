"""The output folder, which may hold other people's files.

A file is ours only while it has the name and the content that our list gives it. So a copy of a page, or a page that
was edited, belongs to the user. The list is a file of its own because JSON and CSV have no room for a seal.
"""

import hashlib
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from filelock import FileLock

from leakmatrix.errors import LeakmatrixError, UsageError

LIST, LOCK = "leakmatrix-files.txt", ".report.lock"
_HEADING = "# What leakmatrix wrote here. It replaces or removes only these files, and only while they are unchanged.\n"
_ENTRY = re.compile(r"^(?P<content>\w+) (?P<inputs>\w*) (?P<name>(?:[a-z]+/)?\w[\w.-]*)$", re.MULTILINE | re.ASCII)
# Releases that kept no list put this in each page.
_UNLISTED_PAGE = b'<meta name="generator" content="leakmatrix">'


class OutputFolder:
    def __init__(self, path: Path, entries: str, journal: IO[bytes]) -> None:
        self.path = path
        self._journal = journal
        self._listed: dict[str, dict[str, str]] = {}  # by name and digest, what it was drawn from
        for content, inputs, name in _ENTRY.findall(entries):
            self._listed.setdefault(name, {})[content] = inputs
        self._found: dict[str, str] = {}  # the digests of the claimed files that exist
        self._claimed: set[str] = set()
        self._draft = f".{uuid.uuid4().hex}.draft"
        front = self._read("index.html")
        self._unlisted_front = front if _UNLISTED_PAGE in front else b""

    def claim(self, names: Iterable[str]) -> None:
        """Refuses before anything is written, so that a site is never left half new."""
        for name in names:
            self._claimed.add(name)
            if os.path.lexists(self.path / name):
                content = self._read(name)
                self._found[name] = _digest(content)
                if self._found[name] not in self._listed.get(name, ()) and not self._is_from_before_lists(
                    name, content
                ):
                    raise _foreign(self.path / name)
        for folder in {os.path.dirname(name) for name in self._claimed}:
            (self.path / folder).mkdir(exist_ok=True)

    def is_drawn_from(self, name: str, inputs: str) -> bool:
        return name in self._found and self._listed.get(name, {}).get(self._found[name]) == inputs

    def write(self, name: str, content: bytes, inputs: str = "") -> None:
        """Unlike a result, a page can be drawn again, so it is not worth a sync to disk."""
        assert name in self._claimed
        digest = _digest(content)
        # Listed first, so that a kill leaves no file that we would not know again.
        self._journal.write(f"{digest} {inputs} {name}\n".encode())
        self._listed.setdefault(name, {})[digest] = inputs
        if self._found.get(name) != digest:
            self._replace(name, content)
            self._found[name] = digest

    def remove_stale_pages(self) -> None:
        """Exports stay: `run` does not write those that `report` left in its folder."""
        for name in [name for name in self._listed if name.endswith(".html") and name not in self._claimed]:
            if _digest(self._read(name)) in self._listed.pop(name):
                (self.path / name).unlink(missing_ok=True)

    def tidy_list(self) -> None:
        entries = (
            f"{digest} {inputs} {name}\n"
            for name, versions in sorted(self._listed.items())
            for digest, inputs in versions.items()
            if self._found.get(name, digest) == digest
        )
        self._replace(LIST, "".join([_HEADING, *entries]).encode())

    def _is_from_before_lists(self, name: str, content: bytes) -> bool:
        """Such a file is replaced, but never removed, since it cannot be told from a copy."""
        if name.endswith(".html"):
            return _UNLISTED_PAGE in content
        return bool(content) and f'="{name}"'.encode() in self._unlisted_front

    def _read(self, name: str) -> bytes:
        """Nothing for a link or a folder, as we write neither."""
        path = self.path / name
        return path.read_bytes() if path.is_file() and not path.is_symlink() else b""

    def _replace(self, name: str, content: bytes) -> None:
        draft = self.path / self._draft
        try:
            draft.write_bytes(content)
            draft.replace(self.path / name)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


@contextmanager
def writing_to(out: Path) -> Iterator[OutputFolder]:
    """One writer at a time, so that the front page never links to a page that another run has just removed."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is not a folder", "Give a folder to --out.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        if (out / LOCK).is_file() and (out / LOCK).stat().st_size:  # taking the lock would empty it
            raise _foreign(out / LOCK)
        with FileLock(out / LOCK), (out / LIST).open("a+b", buffering=0) as journal:
            journal.seek(0)
            entries = journal.read().decode(errors="replace")
            if not entries:
                journal.write(_HEADING.encode())
            elif not entries.startswith(_HEADING):
                raise _foreign(out / LIST)
            folder = OutputFolder(out, entries, journal)
            yield folder
            folder.tidy_list()
    except OSError as error:
        raise LeakmatrixError(f"cannot write the report to {out}: {error}") from error


def _foreign(path: Path) -> UsageError:
    problem = f"{path} was not written by leakmatrix, or was edited since, so it stays"
    return UsageError(problem, "Move it, or give another --out.")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
