"""What a hunt passes between its stages."""

from typing import Literal

from msgspec import Struct

SkipKind = Literal["slow", "failed", "skipped", "unrepeatable", "crashed", "hung", "unreadable"]


class Window(Struct, frozen=True, kw_only=True):
    """Some runs of one test in a row, and what the process gained over them."""

    runs: int = 0
    seconds: float = 0.0
    call_seconds: float = 0.0  # of the last run, without its fixtures
    heap: int = 0
    mapped: int = 0
    descriptors: int = 0
    threads: int = 0
    problem: str = ""  # why a run did not pass
    is_skipped: bool = False


class Screened(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What screening made of one test. It is never a verdict."""

    file: str
    test: str  # empty if the whole file could not be read
    kind: Literal["flat", "suspect"] | SkipKind
    reason: str = ""
    rate: float = 0.0  # for a suspect, its bytes per run
    line: str = ""  # for a suspect, the line outside its own file that allocates what stays


class SkippedTest(Struct, frozen=True, kw_only=True):
    probe: str
    version: str
    kind: str
    reason: str


class Discovery(Struct, frozen=True, kw_only=True):
    """Leaking tests with the same holder or allocation site."""

    kept_by: Literal["library", "test"]
    holder: str | None
    site: tuple[str, ...]  # innermost first
    versions: tuple[str, ...]  # the releases that leak
    probes: tuple[str, ...]  # the first is the one that the commands name
    cell: str  # the key of its cell, on the newest release that leaks
    commands: tuple[str, ...]
