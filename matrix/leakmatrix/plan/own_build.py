"""A build that the user brings. Its cells say whose it is, so that none passes for its makers' binary."""

import os
import sys
from pathlib import Path

from leakmatrix.catalogue.targets import parse_target
from leakmatrix.errors import UsageError
from leakmatrix.plan.cells import Interpreter, OwnBuild, Request, Source
from leakmatrix.plan.releases import is_wheel

MAX_LABEL_CHARACTERS = 80


def own_build(request: Request) -> OwnBuild | None:
    if request.build is None and request.tag is None:
        if request.class_path is not None:
            raise UsageError("--class-path needs a label for its jars", "Say whose they are with --build or --tag.")
        return None
    return OwnBuild(_label("--build", request.build), _label("--tag", request.tag), _class_path(request))


def own_place(request: Request, pythons: list[str], existing: list[Source]) -> Source:
    """One label describes one build of one release."""
    if request.class_path is not None and not (pythons or existing):
        existing = [Interpreter(Path(sys.executable))]  # it only starts the JVM
    if pythons or len(existing) != 1:
        raise UsageError(
            "--build and --tag describe one build that is already there",
            "Give one --python PATH, one --image, or a --class-path.",
        )
    if len(request.targets) != 1 or is_wheel(request.targets[0]) or request.full:
        raise UsageError("--build and --tag need one target", "Name what was built, such as 'openvino==2019 R2'.")
    target = parse_target(request.targets[0])
    if target.versions and not target.exact:
        raise UsageError(f"{target.text} is a range, and a build is of one release", "Name that release with ==.")
    return existing[0]


def _label(flag: str, typed: str | None) -> str:
    text = " ".join((typed or "").split())
    if typed is not None and not (text and text.isprintable() and len(text) <= MAX_LABEL_CHARACTERS):
        raise UsageError(f"{flag} takes from 1 to {MAX_LABEL_CHARACTERS} printable characters")
    return text


def _class_path(request: Request) -> str:
    """The JVM passes over an entry that does not exist, so a mistyped one would show only as a missing class."""
    if request.class_path is None:
        return ""
    entries = list(filter(None, request.class_path.split(":")))
    if not entries:
        raise UsageError("--class-path is empty", "Write it as for java, such as 'lib/*:classes'.")
    if not request.images:
        entries = [os.path.abspath(os.path.expanduser(entry)) for entry in entries]
        for entry in entries:
            if not os.path.exists(entry.removesuffix("/*")):
                raise UsageError(f"--class-path: {entry}: no such file or folder")
    return ":".join(entries)
