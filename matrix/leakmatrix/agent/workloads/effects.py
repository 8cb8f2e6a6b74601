"""Notices when a program that runs outside the sandbox changes a file, or reaches another program."""

import os
import sys

MYPY = False
if MYPY:
    from typing import Any

AUDIT_EVENTS = (
    "os.chmod os.chown os.exec os.fork os.kill os.link os.mkdir os.posix_spawn os.remove os.rename os.rmdir "
    "os.symlink os.system os.truncate socket.connect socket.sendmsg socket.sendto sqlite3.connect subprocess.Popen"
)


class Effects(object):
    def __init__(self):
        # type: () -> None
        self.events = frozenset(AUDIT_EVENTS.split())
        self.are_possible = not hasattr(sys, "addaudithook")  # before Python 3.8 there is no telling
        if not self.are_possible:
            sys.addaudithook(self.note)

    def note(self, event, arguments):
        # type: (str, tuple[Any, ...]) -> None
        if event in self.events or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            self.are_possible |= not sys._getframe(1).f_code.co_filename.startswith("<frozen importlib")
