"""A file with a `step` function."""

import itertools
import os
import sys
import types

from ..channel import Refusal
from .base import Workload, make_importable

MYPY = False
if MYPY:
    from typing import Any, Callable

    from .base import Context

# A callback that a step left on the loop may schedule another.
LOOP_TURNS = 3


class Probe(Workload):
    def __init__(self, path, arguments):
        # type: (str, list[str]) -> None
        Workload.__init__(self, path)
        self.arguments = arguments
        self.loop = None  # type: Any

    def setup(self, context):
        # type: (Context) -> None
        sys.argv = [self.path] + self.arguments
        self.module = load(self.path)
        self.state = self.awaited(self.module.setup(context)) if hasattr(self.module, "setup") else None

    def run(self, count):
        # type: (int) -> None
        step, state, plain = self.module.step, self.state, type(None)  # type: Any, Any, type
        for _ in itertools.repeat(None, count):
            result = step(state)
            if type(result) is not plain and not self.complete(result):
                plain = type(result)
            del result

    def drains(self):
        # type: () -> list[tuple[str, Callable[[], Any]]]
        if not hasattr(self.module, "sync"):
            return []
        return [("the probe's sync(state)", lambda: self.complete(self.module.sync(self.state)))]

    def settle(self):
        # type: () -> None
        for _ in range(LOOP_TURNS if self.loop else 0):
            self.loop.call_soon(self.loop.stop)
            self.loop.run_forever()

    def roots(self):
        # type: () -> list[tuple[str, Any]]
        return [(self.module.__name__, vars(self.module)), ("state", self.state), ("loop", self.loop)]

    def teardown(self):
        # type: () -> None
        if hasattr(self.module, "teardown"):
            self.complete(self.module.teardown(self.state))

    def complete(self, result):
        # type: (Any) -> bool
        """Runs what a function returned in place of doing its work. False if it is an ordinary value."""
        if is_awaitable(result):
            self.awaited(result)
        elif isinstance(result, types.GeneratorType):
            for _ in result:
                pass
        elif type(result) is getattr(types, "AsyncGeneratorType", None):
            try:
                while True:
                    self.awaited(result.__anext__())
            except StopAsyncIteration:
                pass
        else:
            return False
        return True

    def awaited(self, result):
        # type: (Any) -> Any
        if not is_awaitable(result):
            return result
        self.loop = self.loop or event_loop(result)
        return self.loop.run_until_complete(result)


def is_awaitable(result):
    # type: (Any) -> bool
    is_old_coroutine = isinstance(result, types.GeneratorType) and bool(result.gi_code.co_flags & 0x100)
    return is_old_coroutine or hasattr(type(result), "__await__")


def event_loop(first):
    # type: (Any) -> Any
    """The loop that the probe has already tied its objects to, if there is one."""
    import asyncio
    import warnings

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            loop = first._loop if isinstance(first, asyncio.Future) else asyncio.get_event_loop()
        except RuntimeError:
            loop = None
    if loop is None or loop.is_closed():
        loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


def load(path):
    # type: (str) -> Any
    folder, file_name = os.path.split(path)
    make_importable(folder)
    # Under its own name where that is free, so that a spawned child can unpickle its functions.
    name = os.path.splitext(file_name)[0]
    name = "leakmatrix_probe" if name in sys.modules else name
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    with open(path, "rb") as source:
        code = compile(source.read(), path, "exec", 0, True)
    exec(code, vars(module))
    if not callable(getattr(module, "step", None)):
        raise Refusal("raised", "%s defines no step(state) function" % file_name)
    return module
