"""What this machine can run. Nothing is built or pulled to find out."""

import os
import platform
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
from packaging.version import Version

from leakmatrix.catalogue.specs import Device
from leakmatrix.environment.backends.docker.base_image import base_names, present_base
from leakmatrix.environment.backends.docker.engine import NoEngine, connect, engine_errors
from leakmatrix.environment.cache.budget import BUDGET_VARIABLE, budget_bytes
from leakmatrix.environment.devices import gpu_name, require_device
from leakmatrix.environment.interfaces import Limits
from leakmatrix.environment.sandbox.launching import NoSandbox, mechanism_here
from leakmatrix.environment.solving import intel_archive
from leakmatrix.environment.solving.lock import MACHINE, OLDEST_GLIBC
from leakmatrix.errors import LeakmatrixError, Unavailable
from leakmatrix.locations import cache_dir
from leakmatrix.plan.cells import Interpreter
from leakmatrix.units import size


@dataclass(frozen=True)
class Check:
    subject: str
    ready: bool
    detail: str
    advice: str = ""  # how to fix it, if it is not ready


def examine() -> Iterator[Check]:
    yield _platform()
    yield _sandbox()
    yield _local()
    yield from _docker()
    yield _disk()
    yield _memory()
    yield from _indexes()
    yield _device("cuda", "local", "CUDA")
    if gpu_name():
        yield _device("cuda", "docker", "CUDA in Docker")
    yield _device("gpu", "local", "Intel GPU")
    yield _archives()


def _platform() -> Check:
    detail = f"{platform.system()} on {MACHINE}"
    if sys.platform != "linux":
        return Check("platform", False, detail, "Environments are built on Linux only: use a virtual machine.")
    advice = (
        "The bundled locks are for x86-64. Here each environment is solved anew, and old releases that have no Arm "
        "build, such as those of MXNet and OpenVINO, are unavailable."
    )
    return Check("platform", MACHINE == "x86_64", detail, advice)


def _sandbox() -> Check:
    try:
        mechanism = mechanism_here()
    except NoSandbox as error:
        return Check("sandbox", False, str(error), error.advice)
    if mechanism == "Landlock":
        return Check("sandbox", True, "Landlock, as namespaces are denied: a workload writes to a copy of its folder")
    return Check("sandbox", True, "namespaces: a workload's writes are thrown away")


def _local() -> Check:
    library, version = platform.libc_ver()
    ready = library == "glibc" and Version(version) >= Version(f"2.{OLDEST_GLIBC}")
    advice = f"Environments need glibc 2.{OLDEST_GLIBC} or later, on the Docker back end too while they are installed."
    return Check("local back end", ready, f"{library} {version}".strip() or "no glibc", advice)


def _docker() -> Iterator[Check]:
    try:
        engine = connect()
        with engine_errors():
            info = engine.info()
        base = present_base(engine)
    except NoEngine as error:
        yield Check("Docker back end", False, str(error), error.advice)
        return
    limits = info.get("MemoryLimit", False) and info.get("PidsLimit", False)
    detail = f"engine {info['ServerVersion']}" + ("" if limits else ", which cannot limit memory and processes")
    yield Check("Docker back end", limits, detail, "Give the engine the memory and pids control groups.")
    advice = f"A run pulls {base_names()[-1]}. Where no registry can be reached, run `leakmatrix base-image`."
    yield Check("base image", bool(base), base[0] if base else "none yet", advice)


def _disk() -> Check:
    nearest = next(folder for folder in (cache_dir(), *cache_dir().parents) if folder.exists())
    if not os.access(nearest, os.W_OK):
        return Check("disk", False, f"{cache_dir()} cannot be written", "Name another folder in LEAKMATRIX_CACHE.")
    free, budget = shutil.disk_usage(nearest).free, budget_bytes()
    detail = f"{free / 10**9:.0f} GB free for {cache_dir()}, with a budget of {budget / 10**9:g} GB"
    advice = f"Lower {BUDGET_VARIABLE}, run `leakmatrix clean`, or name another folder in LEAKMATRIX_CACHE."
    return Check("disk", free >= budget, detail, advice)


def _memory() -> Check:
    available = psutil.virtual_memory().available
    advice = f"A cell may use {size(Limits().memory)}. With less, large models end as errors."
    return Check("memory", available >= Limits().memory, f"{size(available)} available", advice)


def _indexes() -> Iterator[Check]:
    from leakmatrix.plan.conda_forge import conda_releases
    from leakmatrix.plan.pypi import pypi_releases

    for name, ask in (("PyPI", partial(pypi_releases, "pip")), ("conda-forge", partial(conda_releases, "python", ""))):
        try:
            found = bool(ask())
            yield Check(name, found, "answers" if found else "lists nothing", "Check the mirror's address.")
        except LeakmatrixError as error:
            yield Check(name, False, str(error), error.advice)


def _device(device: Device, backend: str, subject: str) -> Check:
    try:
        require_device(Interpreter(Path(sys.executable)), device, backend)
    except Unavailable as error:
        return Check(subject, False, str(error), error.advice)
    return Check(subject, True, gpu_name() if device == "cuda" else "found")


def _archives() -> Check:
    folder = os.environ.get(intel_archive.FOLDER_VARIABLE, "").strip()
    names = sorted(path.name for path in Path(folder).expanduser().glob("l_openvino_toolkit_p_*.tgz")) if folder else []
    if not names:
        advice = f"Only some old OpenVINO releases need one. Name their folder in {intel_archive.FOLDER_VARIABLE}."
        return Check("Intel's archives", False, "none supplied", advice)
    try:
        intel_archive.locate(names[0])
    except Unavailable as error:
        return Check("Intel's archives", False, str(error), error.advice)
    return Check("Intel's archives", True, ", ".join(names))
