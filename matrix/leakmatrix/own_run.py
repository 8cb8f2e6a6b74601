"""What was seen of a program that ran as it is written, and the step that was then chosen. Stored with its samples."""

from typing import Literal

from msgspec import Struct

Place = tuple[str, int]  # a file of the project, and a line


class Container(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One of the program's own variables, which gained items along a loop."""

    path: str
    name: str  # the last in the path
    kind: Literal["objects", "numbers", "graph"]  # a graph is autograd's, kept by a tensor
    gained: int  # items, or a graph's nodes
    item_bytes: int = 0  # for numbers
    line: str = ""  # the "file:line" that adds to it


class Run(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """From one start of a loop to its end: the live bytes after so many passes and a collection."""

    passes: list[int] = []
    levels: list[int] = []
    next_start: int | None = None  # the level when the loop started again
    containers: list[Container] = []


class Loop(Struct, frozen=True, kw_only=True, omit_defaults=True):
    file: str
    line: int
    # It goes through a range, through indexes into its data, or through items; or it runs on a condition, or for ever.
    source: Literal["count", "indexes", "items", "condition", "endless"]
    passes: int  # in all
    starts: int
    began: float
    seconds: float
    parent: int | None = None  # the loop that was running when it began, in the same thread
    length: int | None = None  # of its source
    is_running: bool = False
    is_in_main_thread: bool = True
    is_in_constructor: bool = False
    is_event_loop: bool = False
    yields: bool = False
    only_prints: bool = False  # or sleeps
    ends_by: list[str] = []  # names whose length ends it
    used_after: list[str] = []  # names that its function reads after it, other than to print them
    used_elsewhere: list[str] = []  # the same, anywhere in its file
    runs: list[Run] = []  # its first few

    @property
    def place(self) -> Place:
        return self.file, self.line


class Step(Struct, frozen=True, kw_only=True, omit_defaults=True):
    unit: Literal["pass", "run", "time"]  # of `loop`; of the whole program; or a millisecond
    loop: Place | None = None
    outer: Place | None = None  # the loop whose end is the end of the steps
    # Where more steps come from: `outer` counts on, or its source starts again, or the whole program does.
    more: Literal["", "count", "restart", "rerun"] = ""
    ends: bool = False  # left alone, `outer` would end
    skip: int = 0  # steps that come before the growth
    # Steps by time begin when this many modules are loaded, or else after so many seconds.
    after_imports: tuple[int, float] = (0, 0.0)


class OwnRun(Struct, frozen=True, kw_only=True, omit_defaults=True):
    file: str  # that was run
    cell_lines: list[int] = []  # where a notebook's code cells begin; its lines are counted through them all
    loops: list[Loop] = []  # in the order in which they began
    idle_lines: list[int] = []  # of the loops at its top level or in its main() that made no pass
    timeline: Run = Run()  # its passes are milliseconds, and its levels the lowest between them
    seconds: float = 0.0  # after its imports
    import_seconds: float = 0.0
    modules: int = 0  # that were loaded halfway through it
    has_ended: bool = False
    fails_a_check: bool = False  # after its loops it asserts, or exits with a status, as a report's script may
    has_children: bool = False  # whose memory is not in the levels
    has_effects: bool = False  # it was not confined, and may have changed a file or reached a server
    subject: int | None = None  # the loop that the result is about; None for time
    step: Step | None = None  # None if the result rests on this run alone
