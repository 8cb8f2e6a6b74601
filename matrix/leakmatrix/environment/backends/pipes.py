"""The agent's two streams, bounded, whichever back end feeds them."""

import queue
import re
import threading

LOG_BYTES = 16 << 10
MAX_LINE_BYTES = 1 << 20
_REFUSAL = re.compile(rb"\0(.*)\n")  # from the agent's gatekeeper


class Pipes:
    """A back end calls the three `feed` methods from its reader threads; the other methods serve `Process`."""

    def __init__(self) -> None:
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._partial = b""
        self.refused: list[str] = []
        self._log = b""
        self._log_is_cut = False
        self._log_lock = threading.Lock()

    def feed_messages(self, data: bytes) -> None:
        parts = _REFUSAL.split(self._partial + data)
        self.refused += [address.decode(errors="replace") for address in parts[1::2]]
        *lines, partial = b"".join(parts[::2]).split(b"\n")
        self._partial = partial[:MAX_LINE_BYTES]
        for line in filter(None, lines):
            self._lines.put(line)

    def feed_end(self) -> None:
        self._lines.put(b"")

    def feed_log(self, data: bytes) -> None:
        with self._log_lock:
            self._log_is_cut |= len(self._log) + len(data) > LOG_BYTES
            self._log = (self._log + data[-LOG_BYTES:])[-LOG_BYTES:]

    def receive(self, timeout: float) -> bytes | None:
        try:
            line = self._lines.get(timeout=timeout)
        except queue.Empty:
            return None
        if not line:
            self.feed_end()
        return line

    def log(self) -> str:
        with self._log_lock:
            return ("[earlier output dropped]\n" if self._log_is_cut else "") + self._log.decode(errors="replace")
