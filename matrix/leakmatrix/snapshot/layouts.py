"""Where each CPython keeps what the engine reads, in bytes, on a 64-bit machine. A test holds each to its row."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from leakmatrix.snapshot.memory import Unreadable

INTERPRETER = re.compile(r"(?:/(?:lib)?python(\d)\.(\d+)|\.cpython-(\d)(\d+))(t?)")


class Layout(NamedTuple):
    ascii_text: int  # in a string
    other_text: int
    has_tagged_integers: bool  # the sign is in the low bits of the size
    has_small_keys: bool  # a dictionary's keys give their size as a logarithm, and may have no hashes
    values_header: int  # before the values of a dictionary that shares its keys
    # Where an instance without a dictionary has its values.
    instance_values: Literal["", "before the dictionary", "in place of the dictionary", "inline"]
    type_qualname: int  # and its instances' shared keys are in the next word
    code_name: int
    code_variables: tuple[int, ...]  # tuples that, joined, name a frame's variables
    frame_code: int
    frame_globals: int
    frame_variables: int
    has_frame_objects: bool


LAYOUTS = {
    "3.8": Layout(48, 72, False, False, 0, "", 864, 112, (72, 88, 80), 32, 48, 360, True),
    "3.9": Layout(48, 72, False, False, 0, "", 856, 112, (72, 88, 80), 32, 48, 360, True),
    "3.10": Layout(48, 72, False, False, 0, "", 864, 112, (72, 88, 80), 32, 48, 352, True),
    "3.11": Layout(48, 72, False, True, 0, "before the dictionary", 864, 128, (96,), 32, 8, 72, False),
    "3.12": Layout(40, 56, True, True, 0, "in place of the dictionary", 872, 128, (96,), 0, 24, 72, False),
    "3.13": Layout(40, 56, True, True, 8, "inline", 872, 128, (96,), 0, 24, 72, False),
    "3.14": Layout(40, 56, True, True, 8, "inline", 872, 128, (96,), 0, 24, 80, False),
    "3.15": Layout(40, 56, True, True, 8, "inline", 880, 128, (96,), 0, 24, 80, False),
}


def python_version(files: Iterable[str]) -> str:
    """Such as "3.12", or "3.13t" if it is free-threaded, by the names of the files that a process has mapped."""
    found = [match for name in files if (match := INTERPRETER.search("/" + name.rpartition("/")[2]))]
    versions = [f"{match[1] or match[3]}.{match[2] or match[4]}{match[5]}" for match in found]
    return max(versions, key=lambda version: (version.endswith("t"), versions.count(version)), default="")


def layout_of(version: str) -> Layout:
    if version not in LAYOUTS:
        first, *_, last = LAYOUTS
        which = f"Python {version}" if version else "this Python"
        raise Unreadable(f"the objects of {which} are not laid out as those of CPython {first} to {last} with a GIL")
    return LAYOUTS[version]
