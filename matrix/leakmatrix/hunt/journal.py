"""What has been screened so far, a line for each test, so that a hunt can resume."""

import threading
from contextlib import suppress
from pathlib import Path

import msgspec

from leakmatrix.hunt.model import Screened

_decode = msgspec.json.Decoder(Screened | None).decode


class Journal:
    """Of one test file, in one environment. A last line of `null` says that the file is finished."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        self.results: dict[str, Screened] = {}
        self.is_finished = False
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(msgspec.DecodeError):  # the line that an interrupt cut
                self._take(_decode(line))

    def add(self, entry: Screened | None) -> None:
        with self._lock:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as stream:
                stream.write(b"\n" + msgspec.json.encode(entry))
            self._take(entry)

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.results, self.is_finished = {}, False

    def _take(self, entry: Screened | None) -> None:
        if entry:
            self.results[entry.test] = entry
        else:
            self.is_finished = True
