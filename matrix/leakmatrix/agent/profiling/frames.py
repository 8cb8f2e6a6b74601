"""Sorts Python frames into the user's own code, libraries, and the rest."""

import json
import os
import re

from ..paths import as_text, is_agent_file, output, place

MYPY = False
if MYPY:
    from typing import Any, Iterable

SHOWN_FRAMES = 6
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
INSTALLED = re.compile(r"-packages/(\w+)")
RUNNERS = ("_pytest", "pluggy", "pytest")


def library_of(path):
    # type: (str) -> str
    found = INSTALLED.search(path)
    return found.group(1) if found and found.group(1) not in RUNNERS else ""


def is_own(path):
    # type: (str) -> bool
    return not (path.startswith(("<", STANDARD_LIBRARY)) or INSTALLED.search(path) or is_agent_file(path))


def described(frames, count, size):
    # type: (Iterable[tuple[str, int]], int, int) -> dict[str, Any]
    """A `leakmatrix.explain.objects.ObjectChange`, from frames with the innermost first."""
    frames = [frame for frame in frames if not is_agent_file(frame[0])]
    own = next((at for at, frame in enumerate(frames) if is_own(frame[0])), len(frames))
    return {
        "names": [place(*frame) for frame in frames[:SHOWN_FRAMES]],
        "own_line": place(*frames[own]) if own < len(frames) else "",
        "library": next((as_text(library_of(path)) for path, _ in frames[:own] if library_of(path)), ""),
        "count": count,
        "size": size,
    }


def write(kind, document):
    # type: (str, object) -> None
    """Each process has a file of its own."""
    with open(output("%s.%d.json" % (kind, os.getpid())), "w") as stream:
        json.dump(document, stream)
