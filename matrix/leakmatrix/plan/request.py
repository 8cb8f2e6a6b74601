"""Checks the parts of a request that need no index, and gives them one spelling."""

import math
import os
import re
import shutil
from collections import Counter
from pathlib import Path

from msgspec import structs
from packaging.version import Version

from leakmatrix.catalogue.probes import load_probe, with_options
from leakmatrix.catalogue.python_names import is_free_threaded, minor, python_version, series
from leakmatrix.catalogue.pythons import PYTHONS
from leakmatrix.catalogue.requirements import normalise
from leakmatrix.catalogue.specs import Probe
from leakmatrix.errors import UsageError
from leakmatrix.plan.cells import Image, Interpreter, Request, Source

FIRST_FREE_THREADED = (3, 13)
_VERSION = re.compile(r"|[\d.]+((a|b|rc)\d+)?t?")
_BUILDABLE = re.compile(r"(2\.7|3\.[5-9]|3\.[1-9]\d)(\.(0|[1-9]\d?)((a|b|rc)\d)?)?t?", re.ASCII)


def checked(request: Request) -> Request:
    if request.budget is not None and not (math.isfinite(request.budget) and request.budget > 0):
        raise UsageError(f"a budget of {request.budget} seconds cannot be used", "Give a number above zero.")
    for name, value in request.variables:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise UsageError(f"{name!r} is not a name for an environment variable")
        if "\0" in value:
            raise UsageError(f"the value of {name} has a NUL character in it")
    return structs.replace(
        request,
        devices=tuple(dict.fromkeys(request.devices)),
        requirements=normalise(request.requirements),
        variables=tuple(sorted(dict(request.variables).items())),
    )


def named_probes(request: Request) -> list[Probe]:
    loaded = {(probe.path, probe.test, probe.package): probe for probe in map(load_probe, request.probes)}.values()
    probes = [
        with_options(probe, request.loop, request.arguments, request.mounts, request.handling) for probe in loaded
    ]
    for name, count in Counter(probe.name for probe in probes).items():
        if count > 1:
            paths = " and ".join(str(probe.path) for probe in probes if probe.name == name)
            raise UsageError(f"two probes are named {name}: {paths}", "Rename one, so that each has a row of its own.")
    return probes


def places(request: Request) -> tuple[list[str], list[Source]]:
    """The Python versions to build for, oldest first, and the environments that are already there."""
    texts = [text.strip() for text in request.pythons]
    versions = {checked_python(text) for text in texts if _VERSION.fullmatch(text)}
    existing: list[Source] = [_interpreter(text) for text in texts if not _VERSION.fullmatch(text)]
    existing += [_image(text.strip()) for text in request.images]
    return sorted(versions, key=lambda each: (Version(python_version(each)), each)), list(dict.fromkeys(existing))


def checked_python(text: str) -> str:
    if not _BUILDABLE.fullmatch(text):
        known = series(text) in PYTHONS
        advice = f"Did you mean {series(text)}?" if known else f"Choose from {', '.join(PYTHONS)}."
        raise UsageError(f"cannot build for Python {text!r}", f"{advice} You can also give an interpreter's path.")
    if is_free_threaded(text) and minor(text) < FIRST_FREE_THREADED:
        raise UsageError(f"Python {python_version(text)} has no free-threaded build", "The first is 3.13t.")
    return text


def _interpreter(text: str) -> Interpreter:
    path = os.path.expanduser(text)
    found = shutil.which(path)
    if not found:
        inside = shutil.which(os.path.join(path, "bin", "python"))
        advice = f"Did you mean {inside}?" if inside else "Give a version such as 3.12, or the path of an interpreter."
        raise UsageError(f"{text!r} is neither a Python version nor a program", advice)
    # Not resolved: a virtual environment's interpreter is a link out of it.
    return Interpreter(Path(os.path.abspath(found)))


def _image(text: str) -> Image:
    """A Dockerfile is told from an image by the "./" that it is given here."""
    if text.startswith((".", "/", "~")) or re.search(r"(Docker|Container)file[^/]*$|\.dockerfile$", text):
        if not os.path.isfile(os.path.expanduser(text)):
            raise UsageError(f"{text}: no such file", "Give a Dockerfile, or an image such as shop/api:1.4.")
        return Image(f"./{os.path.relpath(os.path.expanduser(text))}")
    if not re.fullmatch(r"[A-Za-z0-9][\w.:/@-]*", text, re.ASCII):
        raise UsageError(f"{text!r} is not the name of an image", "Write it like shop/api:1.4.")
    return Image(text)
