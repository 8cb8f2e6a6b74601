"""A script as its author wrote it. One step is one pass of its loop, or else one run of all of it."""

import os
import sys
import types

from ..channel import Refusal
from .base import make_importable
from .endless_loop import DRIVER, Items, make_endless
from .loop_finder import find_loop, other_loops, runs_something
from .looping import LoopingWorkload

MYPY = False
if MYPY:
    from typing import Any


class Script(LoopingWorkload):
    noun = "script"

    def __init__(self, path, tree, line, arguments):
        # type: (str, Any, int, list[str]) -> None
        LoopingWorkload.__init__(self, path)
        self.tree, self.arguments = tree, arguments
        self.loop = find_loop(tree, line)
        self.loop_line = self.loop.lineno if self.loop else 0
        self.other_loops = other_loops(tree, self.loop) if self.loop and not line else []
        self.name = os.path.splitext(os.path.basename(path))[0]
        if not (self.loop or runs_something(tree)):
            reason = "%s defines no step(state) function, and runs nothing. For a test, write FILE::TEST"
            raise Refusal("raised", reason % os.path.basename(path))
        self.passes_granted = 0
        self.items = Items(lambda: self.passes_granted - self.passes_left, self.loop_line)
        self.agent_main = sys.modules["__main__"]  # Python 2 would empty it

    def run(self, count):
        # type: (int) -> None
        self.passes_granted += count
        LoopingWorkload.run(self, count)

    def main(self):
        # type: () -> None
        make_importable(os.path.dirname(self.path))
        sys.argv = [self.path] + self.arguments
        nothing = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nothing, 1)
        os.close(nothing)
        if self.loop:
            make_endless(self.tree, self.loop)
        code = compile(self.tree, self.path, "exec", 0, True)
        while self.loop or self.next_pass():
            self.module = sys.modules["__main__"] = types.ModuleType("__main__")
            vars(self.module).update({"__file__": self.path, DRIVER: self})
            try:
                exec(code, vars(self.module))
            except SystemExit as exit:
                if exit.code:
                    raise
            if self.loop:
                return

    def why_it_ended(self):
        # type: () -> str
        if self.passes_granted:
            return "it left the loop on line %s and ended" % self.loop_line
        return "it ended without reaching the loop on line %s; name another with --loop LINE" % self.loop_line

    def roots(self):
        # type: () -> list[tuple[str, Any]]
        return [(self.name, vars(sys.modules["__main__"]))]
