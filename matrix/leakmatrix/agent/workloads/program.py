"""A script, as its author wrote it. It is first watched, and then stepped in another process."""

import os
import sys
import types
from time import sleep  # bound now, before gevent can replace it

from ..channel import Refusal
from ..failures import describe_failure
from ..inside.clock import real_time
from ..inside.gauges import address_space
from ..outside.family import own_children
from ..paths import as_text
from .base import Stopwatch, make_importable
from .effects import Effects
from .loop_facts import loops_in
from .looping import RAN_OUT, LoopingWorkload, thread_id
from .observer import Observer
from .patience import has_seen_enough, may_run_again
from .project_imports import Project, rewrite_imports
from .rewriting import DRIVER, skip_waits_for_enter
from .set_up_only import runs_something, uncalled_work
from .stepping import Stepping
from .syntax import parse

MYPY = False
if MYPY:
    from typing import Any, Callable

    from .base import Context

builtins = __import__("builtins" if sys.version_info[0] > 2 else "__builtin__")
POLL_SECONDS = 0.02
MOST_LISTED = 20


class Program(LoopingWorkload):
    noun = "script"

    def __init__(self, path, arguments, described, folder, package=""):
        # type: (str, list[str], dict[str, Any], str, str) -> None
        """`folder` is where it, or its `package`, is imported from."""
        LoopingWorkload.__init__(self, path)
        self.arguments, self.step, self.chosen_line = arguments, described["step"], described["loop"]
        self.is_sandboxed = described["handling"]["sandbox"]
        self.is_confined = self.is_sandboxed and not described["handling"]["network"]
        self.folder, self.project = folder, Project([folder, os.getcwd()], package)
        self.file = self.project.name_of(path) or as_text(os.path.basename(path))
        self.name = os.path.splitext(os.path.basename(path))[0]
        self.cell_lines = []  # type: list[int]
        self.fails_a_check = False
        self.codes = {}  # type: dict[str, Any]
        self.agent_main = sys.modules["__main__"]  # Python 2 would empty it
        self.stopwatch = None  # type: Stopwatch | None
        self.driver = None  # type: Any
        self.effects = None  # type: Effects | None
        self.ends = bool(self.step and self.step.get("ends"))
        self.by_time = bool(self.step and self.step["unit"] == "time")

    def parse(self, path):
        # type: (str) -> Any
        with open(path, "rb") as source:
            return parse(source.read(), path)

    def check(self):
        # type: () -> None
        tree = self.parse(self.path)
        entry = "" if self.chosen_line else uncalled_work(tree)
        if entry or not runs_something(tree):
            reason = "%s defines no step(state) function, and %s. For a test, write FILE::TEST"
            why = "never calls its %s(). Add a loop that does, or choose another loop with --loop" % entry
            raise Refusal("raised", reason % (os.path.basename(self.path), why if entry else "runs nothing"))
        lines = sorted(loop.lineno for loop, _ in loops_in(tree))
        if self.chosen_line and self.chosen_line not in lines:
            others = "Loops start on lines " + ", ".join(map(str, lines[:MOST_LISTED])) if lines else "It has none"
            raise Refusal("raised", "no loop starts on line %d. %s" % (self.chosen_line, others))

    def setup(self, context):
        # type: (Context) -> None
        if not self.step:
            self.check()
            return
        self.driver = Stepping(self.step, self)
        if self.by_time:
            self.may_run.release()
            self.wait_for_imports(*self.step.get("after_imports", (0, 0.0)))
            self.stopwatch = Stopwatch()
        self.run(self.step.get("skip", 0))

    def wait_for_imports(self, modules, seconds):
        # type: (int, float) -> None
        """They may take a fraction of the time that they took in its own run, which read them from the disk."""
        deadline = real_time() + seconds
        while len(sys.modules) < modules and real_time() < deadline and not self.has_ended:
            sleep(POLL_SECONDS)

    def run(self, count):
        # type: (int) -> Any
        if not self.step:
            raise Refusal("raised", "it cannot be repeated without changing what it means")
        if not self.stopwatch:
            return LoopingWorkload.run(self, count)
        passed = self.stopwatch.wait(count)
        self.raise_failure()
        return passed

    def observe(self, live_bytes, budget, most_bytes):
        # type: (Callable[[], int], float, int) -> dict[str, Any]
        observer = self.driver = Observer(live_bytes, self.named_modules, self.codes.get)
        has_children = has_seen_all = False
        deadline = real_time() + budget
        self.may_run.release()
        while not has_seen_all:
            sleep(POLL_SECONDS)
            with observer.alone():  # or a sample would count what this takes
                observer.note_time()
                has_children = has_children or bool(own_children())
                is_at_limit = real_time() > deadline or address_space()[1] > most_bytes
                is_only_run = self.has_effects() and not may_run_again(observer, self.is_sandboxed)
                is_done = not is_only_run and has_seen_enough(observer, self.file, self.chosen_line, budget)
                has_seen_all = self.has_ended or is_at_limit or is_done
        observer.lock.acquire()  # for good, which stops each loop at its next sample
        return dict(
            observer.record(self.file),
            cell_lines=self.cell_lines,
            has_ended=self.has_ended,
            fails_a_check=self.fails_a_check,
            has_children=has_children,
            has_effects=self.has_effects(),
        )

    def has_effects(self):
        # type: () -> bool
        return bool(self.effects and self.effects.are_possible)

    def main(self):
        # type: () -> None
        self.prepare()
        if not self.step:
            self.driver.main_thread = thread_id()
            self.effects = None if self.is_confined else Effects(self.is_sandboxed)
            self.run_once()
            self.driver.ended = self.driver.now()
            return
        while True:
            passes = self.passes()
            if self.step["unit"] == "run":
                self.next_pass()
            self.run_once()
            if self.step.get("more") != "rerun" or self.passes() == passes or not self.driver.goes_on():
                return
            for name, _ in self.project.modules():
                if name != "__main__":
                    del sys.modules[name]

    def prepare(self):
        # type: () -> None
        self.make_importable()
        nothing = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nothing, 1)
        os.close(nothing)
        setattr(builtins, DRIVER, self.driver)
        rewrite_imports(self.code_of)

    def make_importable(self):
        # type: () -> None
        make_importable(self.folder)

    def code_of(self, path):
        # type: (str) -> Any
        if path not in self.codes:
            file = self.file if path == self.path else self.project.name_of(path)
            tree = file and self.driver.rewrite(file, lambda: self.parse(path), file == self.file)
            tree = tree or (path == self.path and self.parse(path))
            if tree and self.is_confined:
                skip_waits_for_enter(tree)
            self.codes[path] = self.compile(tree, path) if tree else None
        return self.codes[path]

    def compile(self, tree, path):
        # type: (Any, str) -> Any
        return compile(tree, path, "exec", 0, True)

    def run_once(self):
        # type: () -> None
        sys.argv = [self.path] + self.arguments
        module = sys.modules["__main__"] = types.ModuleType("__main__")
        vars(module).update({"__file__": self.path, DRIVER: self.driver})
        try:
            self.execute(vars(module))
        except SystemExit as exit:
            if exit.code:
                raise
        if os.getpid() == self.pid:
            wait_for_background_work()

    def execute(self, names):
        # type: (dict[str, Any]) -> None
        eval(self.code_of(self.path), names)

    def describe(self, error):
        # type: (BaseException) -> dict[str, object]
        if not self.step and isinstance(error, (AssertionError, SystemExit)):
            self.fails_a_check = self.driver.is_after_the_loops(self.file, self.path, sys.exc_info()[2])
        is_ours = self.step and self.driver.is_past_the_end
        return describe_failure(RAN_OUT if is_ours else error, self.path)

    def teardown(self):
        # type: () -> None
        """Says how its own run failed, if it did."""
        if not self.step and self.failure and self.failure["kind"] != RAN_OUT.kind:
            self.raise_failure()

    def named_modules(self):
        # type: () -> list[tuple[str, Any]]
        others = [each for each in self.project.modules() if each[0] not in ("__main__", "__mp_main__")]
        return [(self.name, sys.modules["__main__"])] + sorted(others)

    def roots(self):
        # type: () -> list[tuple[str, Any]]
        return [(self.name, vars(sys.modules["__main__"]))]


def wait_for_background_work():
    # type: () -> None
    """As Python does before it exits. A pool's idle workers would wait for ever."""
    threading, processes = sys.modules.get("threading"), sys.modules.get("multiprocessing")
    for worker in threading.enumerate() if threading else []:
        is_pooled = "concurrent.futures" in type(worker).__module__ or worker.name.startswith("ThreadPoolExecutor")
        is_pooled = is_pooled or "futures" in getattr(getattr(worker, "_target", None), "__module__", "")
        if not (worker.daemon or is_pooled or worker.ident == thread_id() or worker.name == "MainThread"):
            worker.join()
    for child in processes.active_children() if processes else []:
        if not (child.daemon or "concurrent.futures.process" in sys.modules):
            child.join()
