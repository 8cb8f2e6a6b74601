"""Whether a cell's device is here, asked before anything is downloaded."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from leakmatrix.catalogue.specs import Device, Recipe
from leakmatrix.errors import Unavailable
from leakmatrix.plan.cells import Source

DRI = Path("/dev/dri")
DRM_CLASS = Path("/sys/class/drm")
INTEL_VENDOR = "0x8086"
TOOLKIT_PROGRAMS = ("nvidia-container-runtime-hook", "nvidia-cdi-hook")
ENGINE_SECONDS = 10
DRIVER_LIBRARIES = ("libcuda.so.1", "libnvidia-ml.so.1")
ASK_CUDA = "import ctypes, leakmatrix.agent.nvidia as n; print(*n.device_names(ctypes.CDLL('libcuda.so.1')))"
INTEL_RUNTIME, LAST_OLD_RUNTIME = "intel-compute-runtime", "<24.35"
# PCI device ids of Gen8, Gen9 and Gen11: Broadwell to Comet Lake, Ice Lake, and the Atoms of that time.
BEFORE_GEN12 = re.compile(r"0x(16|22|19|59|3e|9b|87|5a8|0a84|1a8|318|8a|45|4e)")

# The first CUDA toolkit whose code runs on each major compute capability: Volta, Ampere, Hopper, Blackwell.
FIRST_TOOLKIT = {7: (9, 0), 8: (11, 0), 9: (11, 8), 10: (12, 8), 11: (13, 0), 12: (12, 8)}
# By a toolkit's major version: the oldest compute capability that it still serves, and the oldest driver it runs on.
OLDEST_CARD = {11: (3, 5), 12: (5, 0), 13: (7, 5)}
OLDEST_DRIVER = {10: 410, 11: 450, 12: 525, 13: 580}


@dataclass(frozen=True)
class Card:
    name: str
    driver: int
    capability: tuple[int, int] | None  # old drivers do not tell


def require_device(source: Source, device: Device, backend_name: str) -> None:
    """Raises `Unavailable`, with the reason, unless a cell on this device stands a chance."""
    if device == "gpu":
        _require_intel_gpu(source.recipe)
    elif device == "cuda":
        card = nvidia_card()
        if not card:
            raise Unavailable("no NVIDIA GPU here: nvidia-smi finds none", "Run this cell on a machine that has one.")
        if backend_name == "docker" and not _docker_offers_gpus():
            raise Unavailable(
                "Docker cannot reach the GPU: the NVIDIA Container Toolkit is not installed",
                "Install it and restart the engine, or use --backend local.",
            )
        if source.recipe and (toolkit := cuda_toolkit(source.recipe)):
            _require_fit(toolkit, card)


def gpu_name() -> str:
    """Empty without an NVIDIA card."""
    card = nvidia_card()
    return card.name if card else ""


def cuda_toolkit(recipe: Recipe) -> tuple[int, int] | None:
    for spec in recipe.conda:
        if found := re.match(r"(?:cuda-version|cudatoolkit)[ =]+(\d+)\.(\d+)", spec):
            return int(found[1]), int(found[2])
    for requirement in recipe.pypi:
        # Two digits from 80 on are 8.0 to 9.2; "cu12" is a major version alone, which does not say enough.
        if found := re.search(r"[-_+]cu([89]|1\d)(\d)(?!\d)", requirement):
            return int(found[1]), int(found[2])
    return None


def _require_fit(toolkit: tuple[int, int], card: Card) -> None:
    build = f"this CUDA {toolkit[0]}.{toolkit[1]} build"
    if card.capability:
        major = card.capability[0]
        first = FIRST_TOOLKIT.get(min(major, max(FIRST_TOOLKIT)), (0, 0))
        if toolkit < first:
            raise Unavailable(
                f"{build} is too old for the {card.name}, which needs CUDA {first[0]}.{first[1]} or later"
            )
        if card.capability < OLDEST_CARD.get(toolkit[0], (0, 0)):
            raise Unavailable(f"{build} is too new for the {card.name}")
    if card.driver < (needed := OLDEST_DRIVER.get(toolkit[0], 0)):
        raise Unavailable(
            f"{build} needs driver {needed} or later, and this one is {card.driver}", "Update the driver."
        )


def _docker_offers_gpus() -> bool:
    """Docker Desktop keeps the toolkit in a machine of its own, so none of it is on our PATH."""
    if any(map(shutil.which, TOOLKIT_PROGRAMS)):
        return True
    import docker

    try:
        about = docker.from_env(timeout=ENGINE_SECONDS).info()
    except (docker.errors.DockerException, OSError):
        return False
    return "nvidia" in (about.get("Runtimes") or ()) or "Docker Desktop" in about.get("OperatingSystem", "")


def _require_intel_gpu(recipe: Recipe | None) -> None:
    nodes = list(DRI.glob("renderD*"))
    if not nodes:
        raise Unavailable(f"no Intel GPU here: {DRI} has no render node", "Run this cell on a machine that has one.")
    vendors = [path.read_text().strip() for path in DRM_CLASS.glob("renderD*/device/vendor")]
    if vendors and INTEL_VENDOR not in vendors:
        raise Unavailable(
            f"no Intel GPU here: those in {DRI} are another maker's", "For an NVIDIA card, use --device cuda."
        )
    models = [
        path.read_text()
        for path in DRM_CLASS.glob("renderD*/device/device")
        if path.with_name("vendor").read_text().strip() == INTEL_VENDOR
    ]
    if recipe and INTEL_RUNTIME in recipe.conda and models and all(map(BEFORE_GEN12.match, models)):
        raise Unavailable(
            "this Intel GPU is older than Gen12, which Intel's current runtime needs",
            f"Add --with '{INTEL_RUNTIME}{LAST_OLD_RUNTIME}'.",
        )


def driver_folders() -> list[str]:
    """The part of the user's loader path that holds NVIDIA's driver, as on NixOS and many Kubernetes nodes."""
    folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    return [
        os.path.abspath(folder)
        for folder in folders
        if any(os.path.exists(os.path.join(folder, name)) for name in DRIVER_LIBRARIES)
    ]


def visible_device() -> str:
    """The UUID of what CUDA would call device 0: a card, or a MIG instance."""
    return _first_device()[0]


def nvidia_card() -> Card | None:
    program = shutil.which("nvidia-smi")
    return _ask_driver(program, _first_device()[1]) if program and _first_device()[0] not in ("", "-1") else None


def _first_device() -> tuple[str, str]:
    """The device and its card. Where CUDA does not answer, what the user typed is all there is."""
    typed = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    settings = tuple(map(os.environ.get, ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "LD_LIBRARY_PATH")))
    return _ask_cuda(settings) or (typed, "0" if typed.startswith("MIG") else typed)


@cache
def _ask_cuda(_settings: tuple[str | None, ...]) -> tuple[str, str] | None:
    """In a child, since a process that has started CUDA keeps the driver open."""
    try:
        answer = subprocess.run([sys.executable, "-c", ASK_CUDA], capture_output=True, text=True, timeout=60).stdout
    except subprocess.TimeoutExpired:
        return None
    found = re.fullmatch(r"(\S+) (GPU-\S+)\n", answer)
    return (found[1], found[2]) if found else None


@cache
def _ask_driver(program: str, which: str) -> Card | None:
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):
        try:
            query = [program, f"--id={which}", f"--query-gpu={fields}", "--format=csv,noheader"]
            answer = subprocess.run(query, capture_output=True, errors="replace", timeout=30, check=True).stdout
        except (OSError, subprocess.SubprocessError):
            continue
        if found := re.match(r"(.+?), (\d+)[\d.]*(?:, (\d+)\.(\d+))?", answer):
            return Card(found[1], int(found[2]), (int(found[3]), int(found[4])) if found[3] else None)
    return None
