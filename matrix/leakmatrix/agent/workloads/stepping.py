"""Pauses a program in the loop whose pass is the step, and gives a loop more passes. See `leakmatrix.own_run.Step`."""

import itertools
import os

from . import rewriting
from .loop_facts import loops_in
from .observer import numbers_of

MYPY = False
if MYPY:
    from typing import Any, Callable, Iterator

    from .looping import LoopingWorkload


class Stepping(rewriting.Driver):
    def __init__(self, step, workload):
        # type: (dict[str, Any], LoopingWorkload) -> None
        self.step, self.workload = step, workload
        self.next_pass = workload.next_pass
        self.files = {place[0] for place in (step.get("loop"), step.get("outer")) if place}
        self.is_past_the_end = False  # so a failure is of our making
        self.passes_at_start = -1

    def rewrite(self, file, parse, is_main):
        # type: (str, Callable[[], Any], bool) -> Any
        if file not in self.files:
            return None
        tree, more = parse(), self.step.get("more")
        for loop, _ in list(loops_in(tree)):
            if [file, loop.lineno] == self.step["loop"]:
                rewriting.pause_in(loop)
            if [file, loop.lineno] == self.step.get("outer"):
                if more == "restart":
                    rewriting.restart(tree, loop)
                elif more == "count":
                    rewriting.count_on(loop)
                if more != "rerun":
                    rewriting.report_end(tree, loop)
        return tree

    def goes_on(self):
        # type: () -> bool
        self.is_past_the_end = True
        return os.getpid() == self.workload.pid

    def counted_on(self, iterable):
        # type: (Any) -> Any
        numbers = numbers_of(iterable)
        return itertools.chain(numbers, self.after(numbers)) if numbers else iterable

    def after(self, numbers):
        # type: (Any) -> Iterator[int]
        stride = numbers[1] - numbers[0] if len(numbers) > 1 else 1
        for number in itertools.count(numbers[-1] + stride, stride) if self.goes_on() else ():
            yield number

    def starts_first(self):
        # type: () -> None
        self.passes_at_start = -1

    def starts_again(self):
        # type: () -> bool
        """Not if it gave nothing the last time, as an iterator does that is used up."""
        before, self.passes_at_start = self.passes_at_start, self.workload.passes()
        if before == self.passes_at_start:
            self.loop_ended()
        return before < 0 or (before != self.passes_at_start and self.goes_on())

    def loop_ended(self):
        # type: () -> None
        self.workload.run_out()
