"""Whether a cell's device is here, asked before anything is downloaded."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from matrix.catalogue.model import Device, Recipe
from matrix.errors import Unavailable
from matrix.plan.model import Source

DRI = Path("/dev/dri")
DRM_CLASS = Path("/sys/class/drm")
INTEL_VENDOR = "0x8086"
TOOLKIT_PROGRAMS = ("nvidia-container-runtime-hook", "nvidia-cdi-hook")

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
        _require_intel_gpu()
    elif device == "cuda":
        card = nvidia_card()
        if not card:
            raise Unavailable("no NVIDIA GPU here: nvidia-smi finds none", "Run this cell on a machine that has one.")
        if backend_name == "docker" and not any(map(shutil.which, TOOLKIT_PROGRAMS)):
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


def _require_intel_gpu() -> None:
    nodes = list(DRI.glob("renderD*"))
    if not nodes:
        raise Unavailable(f"no Intel GPU here: {DRI} has no render node", "Run this cell on a machine that has one.")
    vendors = [path.read_text().strip() for path in DRM_CLASS.glob("renderD*/device/vendor")]
    if vendors and INTEL_VENDOR not in vendors:
        raise Unavailable(
            f"no Intel GPU here: those in {DRI} are another maker's", "For an NVIDIA card, use --device cuda."
        )


def visible_card() -> str:
    """The number or UUID of the card that CUDA would call device 0."""
    return os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()


def nvidia_card() -> Card | None:
    visible = visible_card()
    program = shutil.which("nvidia-smi")
    return _ask_driver(program, visible) if program and visible not in ("", "-1") else None


@cache
def _ask_driver(program: str, visible: str) -> Card | None:
    which = "0" if visible.startswith("MIG") else visible
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):
        try:
            query = [program, f"--id={which}", f"--query-gpu={fields}", "--format=csv,noheader"]
            answer = subprocess.run(query, capture_output=True, errors="replace", timeout=30, check=True).stdout
        except (OSError, subprocess.SubprocessError):
            continue
        if found := re.match(r"(.+?), (\d+)[\d.]*(?:, (\d+)\.(\d+))?", answer):
            return Card(found[1], int(found[2]), (int(found[3]), int(found[4])) if found[3] else None)
    return None
