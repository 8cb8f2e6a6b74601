"""Notices when a program that is not fully confined changes a file, or reaches another program."""

import os
import sys

MYPY = False
if MYPY:
    from typing import Any

# Python's audit events.
REACHING = "os.exec os.fork os.posix_spawn os.system socket.connect socket.sendmsg socket.sendto subprocess.Popen"
CHANGING = "os.chmod os.chown os.kill os.link os.mkdir os.remove os.rename os.rmdir os.symlink os.truncate"


class Effects(object):
    def __init__(self, is_sandboxed):
        # type: (bool) -> None
        """In the sandbox, only the network is real."""
        self.events = set(REACHING.split() + ([] if is_sandboxed else CHANGING.split() + ["open", "sqlite3.connect"]))
        self.are_possible = not hasattr(sys, "addaudithook")  # before Python 3.8 there is no telling
        if not self.are_possible:
            sys.addaudithook(self.note)

    def note(self, event, arguments):
        # type: (str, tuple[Any, ...]) -> None
        if event in self.events and (event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            self.are_possible |= not sys._getframe(1).f_code.co_filename.startswith("<frozen importlib")
