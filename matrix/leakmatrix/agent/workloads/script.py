"""A script as its author wrote it. One step is one pass of its loop, or else one run of all of it."""

import os
import sys
import types

from ..channel import Refusal
from .base import make_importable
from .counting import Effects
from .endless_loop import DRIVER, Items, make_endless
from .loop_finder import find_loop, other_loops, runs_something
from .looping import LoopingWorkload

MYPY = False
if MYPY:
    from typing import Any


class Script(LoopingWorkload):
    noun = "script"

    def __init__(self, path, tree, line, arguments, handling):
        # type: (str, Any, int, list[str], dict[str, bool]) -> None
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
        self.may_repeat = handling["sandbox"] and not handling["network"]
        self.effects = None if handling["sandbox"] else Effects()
        self.items = Items(self.passes, self.may_count, self.may_repeat)
        self.agent_main = sys.modules["__main__"]  # Python 2 would empty it

    def passes(self):
        # type: () -> int
        return self.passes_granted - self.passes_left

    def may_count(self):
        # type: () -> bool
        return not (self.effects and self.effects.are_possible)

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
        if self.effects and hasattr(sys, "addaudithook"):
            self.effects.are_possible = False  # that was ours
        if self.loop:
            make_endless(self.tree, self.loop)
        code = compile(self.tree, self.path, "exec", 0, True)
        while self.loop or self.next_pass():
            passes = self.passes()
            self.module = sys.modules["__main__"] = types.ModuleType("__main__")
            vars(self.module).update({"__file__": self.path, DRIVER: self})
            try:
                exec(code, vars(self.module))
            except SystemExit as exit:
                if exit.code:
                    raise
            if not self.may_repeat or (self.loop and self.passes() == passes):
                return

    def why_it_ended(self):
        # type: () -> str
        if self.passes_granted:
            return "it ended after %d passes, and more would change what it means" % self.passes()
        return "it ended without reaching the loop on line %s; name another with --loop LINE" % self.loop_line

    def roots(self):
        # type: () -> list[tuple[str, Any]]
        return [(self.name, vars(sys.modules["__main__"]))]
