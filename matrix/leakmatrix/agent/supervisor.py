"""Stays outside the measured processes. It reads what they cannot, and sees that nothing outlives the run."""

import json
import mmap
import os
import select
import shutil
import signal

from . import channel
from .outside import family
from .outside.children import Children
from .outside.memory_files import MemoryFiles

MYPY = False
if MYPY:
    from typing import Any, NoReturn

POLL_SECONDS = 0.05
OWN_REQUESTS = ("show_stack", "survey", "prepare_children", "pause", "read_paused", "resume", "ask_children")


class Supervisor(object):
    """A method for each of its own requests. All others go to the worker."""

    def __init__(self, worker, relay, replies, owns_shm):
        # type: (int, int, int, bool) -> None
        self.worker, self.relay, self.replies = worker, relay, replies
        self.scratch = os.environ["LEAKMATRIX_SCRATCH"]
        self.family = family.Family()
        self.children = Children(self.scratch)
        self.files = MemoryFiles(self.scratch, owns_shm)
        self.paused = None  # type: Any

    def serve(self, requests):
        # type: (int) -> NoReturn
        try:
            self.answer_until_hang_up(requests)
        finally:
            self.clean_up()
        if not family.HAS_PROC:
            os.killpg(0, signal.SIGKILL)
        os._exit(0)

    def answer_until_hang_up(self, requests):
        # type: (int) -> None
        """The host hangs up even if it is killed."""
        pending = b""
        while True:
            if requests in select.select([requests] + self.children.listening(), [], [], POLL_SECONDS)[0]:
                data = os.read(requests, 4096)
                if not data:
                    return
                pending += data
                while b"\n" in pending:
                    line, pending = pending.split(b"\n", 1)
                    self.answer(line)
            self.children.accept()
            # Waiting would take the news of a paused thread, and with it a signal that it was about to get.
            for pid, status in () if self.paused else family.reap():
                if pid == self.worker:
                    code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
                    channel.reply(self.replies, "exited", code=code)

    def answer(self, line):
        # type: (bytes) -> None
        request = json.loads(line.decode("utf-8"))
        if request["do"] in OWN_REQUESTS:
            getattr(self, request.pop("do"))(**request)
        else:
            channel.send(self.relay, request)

    def show_stack(self):
        # type: () -> None
        os.kill(self.worker, signal.SIGQUIT)

    def survey(self, steps, thorough):
        # type: (int, bool) -> None
        if not family.HAS_PROC:
            channel.reply(self.replies, "survey")
            return
        pids = self.family.members()
        others = [pid for pid in pids if pid != self.worker]
        inside = self.children.ask(others, {"do": "read", "steps": steps, "thorough": thorough})
        channel.reply(
            self.replies,
            "survey",
            python_children=list(inside.values()),
            other_children=[family.counters(pid) for pid in others if pid not in inside],
            memory_files=self.files.used(pids),
            shares_shm=not self.files.owns_shm,
        )

    def prepare_children(self):
        # type: () -> None
        ready = self.children.ask(self.family.members(), {"do": "prepare_scan"})
        channel.reply(
            self.replies, "scannable", worker=self.worker, children=sorted(pid for pid in ready if ready[pid])
        )

    def pause(self, pid):
        # type: (int) -> None
        from .outside.reading import Pause

        self.paused = Pause(pid)
        channel.reply(self.replies, "paused", problem=self.paused.problem, page_size=mmap.PAGESIZE)

    def read_paused(self, **request):
        # type: (**Any) -> None
        channel.reply(self.replies, "pieces", pieces=self.paused.pieces(**request))

    def resume(self):
        # type: () -> None
        self.end_pause()
        channel.reply(self.replies, "paused")

    def end_pause(self):
        # type: () -> None
        if self.paused:
            self.paused.end()
        self.paused = None

    def ask_children(self, request, only=None):
        # type: (dict[str, Any], int | None) -> None
        answers = self.children.ask(self.family.members(), request, patient=True, only=only)
        channel.reply(self.replies, "answers", answers=list(answers.values()))

    def clean_up(self):
        # type: () -> None
        try:
            self.end_pause()
            self.files.remove_shared_files(self.family.members() if family.HAS_PROC else [])
        finally:
            family.end_descendants()
            shutil.rmtree(self.scratch, ignore_errors=True)
