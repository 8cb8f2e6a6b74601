"""Watches a program's own run: which loops run, and how memory moves along each. See `leakmatrix.own_run`."""

import ast
import contextlib
import gc
import itertools
import os
import sys
import traceback

from ..inside.clock import real_time
from ..inside.collector import clear_type_cache
from . import containers, rewriting
from .loop_facts import facts_of, line_that_adds_to, loops_in, only_prints
from .looping import new_lock, thread_id
from .project_imports import EVENT_LOOP

MYPY = False
if MYPY:
    from typing import Any, Callable, Iterator

RANGE = type(range(0)) if sys.version_info[0] > 2 else __import__("__builtin__").xrange
NEVER = float("inf")
SAMPLED_RUNS = 3  # of each loop: the first has the warm-up, and the third shows what the second gave back
SPACING = 1.25  # between samples, in passes or in time
SLOW_COLLECTION_SECONDS = 0.002
MOST_CONTAINERS = 4


def numbers_of(iterable):
    # type: (Any) -> Any
    """The range that this is, or that a progress bar shows. Otherwise None."""
    numbers = getattr(iterable, "iterable", None) if type(iterable).__name__.startswith("tqdm") else iterable
    return numbers if type(numbers) is RANGE else None


def length_of(iterable):
    # type: (Any) -> int | None
    """Asked only of types that are known to answer without doing any work."""
    if type(iterable).__name__.startswith("tqdm"):
        iterable = getattr(iterable, "iterable", None)
    try:
        is_known = type(iterable) in (RANGE, list, tuple, dict, set) or type(iterable).__name__ == "DataLoader"
        return len(iterable) if is_known else None
    except (TypeError, OverflowError):
        return None


class Run(object):
    """From one start of a loop to its end."""

    def __init__(self):
        # type: () -> None
        self.passes, self.levels = [], []  # type: list[int], list[int]
        self.next_start = None  # type: int | None
        self.first = {}  # type: dict[str, containers.Count]
        self.last = {}  # type: dict[str, containers.Count]
        self.gained_at = {}  # type: dict[str, int]

    def count(self, passes, counts):
        # type: (int, dict[str, containers.Count]) -> None
        for path, now in counts.items():
            if now.count > self.last.get(path, now).count or now.count == containers.MOST_GRAPH_NODES:
                self.gained_at[path] = passes
            self.first.setdefault(path, now)
        self.last.update(counts)

    def growing(self):
        # type: () -> list[tuple[str, containers.Count, int]]
        """Those that still gained in the last quarter of the run, each with all that it gained."""
        late = [path for path in self.last if 4 * self.gained_at.get(path, 0) >= 3 * self.passes[-1]]
        gains = [(path, self.last[path], self.last[path].count - self.first[path].count) for path in sorted(late)]
        return sorted((each for each in gains if each[2] > 1), key=lambda each: -each[2])[:MOST_CONTAINERS]


class Loop(object):
    def __init__(self, file, node, scope, module):
        # type: (str, Any, Any, Any) -> None
        self.file, self.node, self.scope, self.module = file, node, scope, module
        self.only_prints = only_prints(node)
        self.passes = self.passes_before = self.starts = self.depth = self.thread = 0
        self.due = NEVER  # the pass at which the next sample is taken
        self.began = self.entered = self.seconds = 0.0
        self.parent = None  # type: Loop | None
        self.length = None  # type: int | None
        self.facts = {}  # type: dict[str, Any]
        self.runs = []  # type: list[Run]


class Observer(rewriting.Driver):
    def __init__(self, live_bytes, modules, is_own):
        # type: (Callable[[], int], Callable[[], list[tuple[str, Any]]], Callable[[str], Any]) -> None
        """`is_own` tells whether a path is of a file in the project."""
        self.live_bytes, self.find_modules, self.is_own = live_bytes, modules, is_own
        self.modules, self.modules_seen = [], 0  # type: list[tuple[str, Any]], int
        self.loops = []  # type: list[Loop]
        self.trees = {}  # type: dict[str, Any]
        self.pid, self.lock = os.getpid(), new_lock()
        self.sampler = 0  # the thread that has the lock
        self.own_bytes, self.own_seconds = 0, 0.0  # which the records leave out
        self.started, self.imported, self.ended, self.main_thread = real_time(), 0.0, 0.0, 0
        self.timeline, self.lowest = Run(), NEVER
        self.modules_loaded = {}  # type: dict[int, int]
        self.import_seconds, self.import_bytes, self.last_noted = 0.0, 0, (self.started, live_bytes())

    def now(self):
        # type: () -> float
        return real_time() - self.started - self.own_seconds - self.import_seconds

    def rewrite(self, file, parse, is_main):
        # type: (str, Callable[[], Any], bool) -> Any
        tree, plain = parse(), self.trees.setdefault(file, parse())
        for (node, scope), (twin, _) in zip(list(loops_in(plain)), list(loops_in(tree))):  # noqa: B905
            if file != EVENT_LOOP or getattr(scope, "name", "") == "run_forever":
                self.loops.append(Loop(file, node, scope, plain))
                rewriting.watch(tree, twin, len(self.loops) - 1)
        if is_main:
            rewriting.mark_end_of_imports(tree)
        return tree

    def has_imported(self):
        # type: () -> None
        self.imported = self.now()

    def enter(self, number, iterable):
        # type: (int, Any) -> Any
        loop = self.loops[number]
        loop.depth += 1
        if loop.depth == 1:  # others may be in it at the same time: threads, tasks, or a recursion
            if loop.starts <= SAMPLED_RUNS:
                self.aside(self.start_run, loop, iterable)
            loop.entered = self.now()
            loop.began = loop.began or loop.entered
            loop.starts += 1
        return iterable

    def tick(self, number):
        # type: (int) -> None
        loop = self.loops[number]
        loop.passes += 1
        if loop.passes >= loop.due:
            self.aside(self.sample, loop, loop.passes - loop.passes_before - 1)

    def leave(self, number):
        # type: (int) -> None
        loop = self.loops[number]
        if loop.depth == 1:
            loop.seconds += self.now() - loop.entered
            if loop.due != NEVER:
                self.aside(self.sample, loop, loop.passes - loop.passes_before)
                loop.due = NEVER
        loop.depth = max(0, loop.depth - 1)

    def aside(self, action, *arguments):
        # type: (Callable[..., None], *Any) -> None
        """Gives `action` the level of memory, and leaves what it takes out of later levels."""
        if os.getpid() != self.pid or self.sampler == thread_id():  # a fork, or a loop in a finalizer
            return
        asked = real_time()
        with self.alone():
            started, before = asked if thread_id() == self.main_thread else real_time(), self.collected_level()
            action(before - self.own_bytes, *arguments)
            self.own_bytes += self.collected_level() - before
            self.own_seconds += real_time() - started

    @contextlib.contextmanager
    def alone(self):
        # type: () -> Iterator[None]
        with self.lock:
            self.sampler = thread_id()
            try:
                yield
            finally:
                self.sampler = 0

    def collected_level(self):
        # type: () -> int
        started = real_time()
        clear_type_cache()
        gc.collect()
        if real_time() - started > SLOW_COLLECTION_SECONDS and hasattr(gc, "freeze"):
            gc.freeze()
        return self.live_bytes()

    def start_run(self, level, loop, iterable):
        # type: (int, Loop, Any) -> None
        if loop.runs:
            loop.runs[-1].next_start = level
        else:
            around = [each for each in self.loops if each.depth and each.thread == thread_id()]
            around = sorted((each for each in around if each.file != EVENT_LOOP), key=lambda each: each.entered)
            loop.parent, loop.thread = around[-1] if around else None, thread_id()
            loop.facts, loop.length = facts_of(loop.node, loop.scope, loop.module), length_of(iterable)
            if type(iterable) is itertools.count:
                loop.facts["source"] = "condition"
            elif numbers_of(iterable) is not None and loop.facts["source"] == "items":
                loop.facts["source"] = "count"
        if loop.starts < SAMPLED_RUNS:
            loop.runs.append(Run())
            loop.passes_before, loop.due = loop.passes, loop.passes + 1

    def sample(self, level, loop, done):
        # type: (int, Loop, int) -> None
        run = loop.runs[-1]
        if run.passes and done <= run.passes[-1]:
            return
        if done <= 1 or level > run.levels[-1]:
            self.count(run, done, sys._getframe())
        run.passes.append(done)
        run.levels.append(level)
        loop.due = loop.passes_before + 1 + max(done + 1, int(done * SPACING))

    def count(self, run, done, frame):
        # type: (Run, int, Any) -> None
        if self.modules_seen != len(sys.modules):
            self.modules, self.modules_seen = self.find_modules(), len(sys.modules)
        try:
            run.count(done, containers.count_all(containers.variables(frame, self.modules)))
        except RuntimeError:  # another thread changed one of them
            pass

    def note_time(self):
        # type: () -> None
        """The lowest level of each stretch, since a reading at any moment includes the work in hand."""
        frame, (then, before) = sys._current_frames().get(self.main_thread), self.last_noted
        now, level = self.last_noted = real_time() - self.own_seconds, self.live_bytes() - self.own_bytes
        if self.is_importing(frame):  # libraries load much of themselves only when first used
            self.import_seconds += now - then
            self.import_bytes += level - before
            return
        self.lowest, times = min(self.lowest, level - self.import_bytes), self.timeline.passes
        milliseconds = int(1000 * (self.now() - self.imported))
        if times and milliseconds < times[-1]:  # so far it was importing
            self.timeline, self.lowest = Run(), NEVER
        elif not times or milliseconds > times[-1] * SPACING**0.5:
            if not any(loop.depth and loop.file != EVENT_LOOP for loop in self.loops):
                self.count(self.timeline, milliseconds, frame)
            times.append(milliseconds)
            self.modules_loaded[milliseconds] = len(sys.modules)
            self.timeline.levels.append(int(self.lowest))
            clear_type_cache()
            self.lowest = NEVER

    def is_importing(self, frame):
        # type: (Any) -> bool
        """A library, that is: a module of the project may do its work as it is imported."""
        while frame and frame.f_code.co_name != "_find_and_load":
            frame = None if self.is_own(frame.f_code.co_filename) else frame.f_back
        return bool(frame)

    def idle_lines(self, main_file):
        # type: (str) -> list[int]
        top = [each for each in self.loops if each.file == main_file and getattr(each.scope, "name", "main") == "main"]
        return [loop.node.lineno for loop in top if not (loop.passes or loop.only_prints)]

    def is_after_the_loops(self, main_file, path, failed_at):
        # type: (str, str, Any) -> bool
        """Whether the script's own statement failed, with all its loops behind it."""
        frames = traceback.extract_tb(failed_at)
        ran = [loop for loop in self.loops if loop.file == main_file and loop.passes]
        inside = {getattr(node, "lineno", 0) for loop in ran for node in ast.walk(loop.node)}
        is_outside = frames[-1][0] == path and not any(each[0] == path and each[1] in inside for each in frames)
        return bool(ran) and is_outside and not self.idle_lines(main_file)

    def record(self, main_file):
        # type: (str) -> dict[str, Any]
        ran = sorted((loop for loop in self.loops if loop.starts and loop.facts), key=lambda loop: loop.began)
        times = self.timeline.passes
        return {
            "file": main_file,
            "idle_lines": self.idle_lines(main_file),
            "loops": [self.record_loop(loop, ran) for loop in ran],
            "seconds": round((self.ended or self.now()) - self.imported, 4),
            "import_seconds": round(self.imported + self.import_seconds, 4),
            "modules": max([0] + [self.modules_loaded[each] for each in times if 2 * each <= times[-1]]),
            "timeline": self.record_run(self.timeline, []),
        }

    def record_loop(self, loop, ran):
        # type: (Loop, list[Loop]) -> dict[str, Any]
        nearest = [(loop.file, loop.node), (loop.file, loop.module)]
        return dict(
            loop.facts,
            file=loop.file,
            line=loop.node.lineno,
            parent=ran.index(loop.parent) if loop.parent in ran else None,
            length=loop.length,
            passes=loop.passes,
            starts=loop.starts,
            began=round(loop.began - self.imported, 6),
            seconds=round(max(0, loop.seconds + (self.now() - loop.entered if loop.depth else 0)), 6),
            is_event_loop=loop.file == EVENT_LOOP,
            is_running=loop.depth > 0,
            is_in_main_thread=loop.thread == self.main_thread,
            runs=[self.record_run(run, nearest) for run in loop.runs if run.passes],
        )

    def record_run(self, run, nearest):
        # type: (Run, list[tuple[str, Any]]) -> dict[str, Any]
        """`nearest` are the files and trees in which to look first for the line that adds to a container."""
        places, growing = nearest + sorted(self.trees.items()), []
        for path, count, gained in run.growing():
            lines = ((file, line_that_adds_to(count.name, tree)) for file, tree in places if file != EVENT_LOOP)
            line = next(("%s:%d" % (file, line) for file, line in lines if line), "")
            growing.append(dict(count._asdict(), path=path, gained=gained, line=line))
        return {"passes": run.passes, "levels": run.levels, "next_start": run.next_start, "containers": growing}
