"""What an index offers of one package. A listing is kept for a few minutes."""

import datetime
import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec
from msgspec import Struct

from leakmatrix.files import write_atomically
from leakmatrix.locations import cache_dir

# Long enough for the steps of one bisection, short enough that a new release is soon seen.
FRESH_SECONDS = 600
T = TypeVar("T")


class IndexRelease(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One release on an index."""

    version: str
    date: datetime.date | None = None
    yanked: bool = False
    requires_python: str = ""
    has_source: bool = False
    # Its builds for this platform: a wheel's as "cp36-cp36m" or "py3-none", a conda package's likewise.
    tags: tuple[str, ...] = ()


def remembered(question: tuple[str, ...], ask: Callable[[], T], shape: type[T]) -> T:
    path = cache_dir() / "listings" / f"{hashlib.sha256(repr(question).encode()).hexdigest()[:24]}.json"
    with suppress(OSError, msgspec.DecodeError):
        if 0 <= time.time() - path.stat().st_mtime < FRESH_SECONDS:
            return msgspec.json.decode(path.read_bytes(), type=shape)
    answer = ask()
    if answer:
        with suppress(OSError):  # the answer stands even where it cannot be kept
            write_atomically(path, msgspec.json.encode(answer))
    return answer
