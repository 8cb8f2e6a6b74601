"""Environments as folders in the cache."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.backends.subprocess_agent import start_agent
from leakmatrix.environment.cache.budget import DiskBudget
from leakmatrix.environment.cache.entries import prefix_entry, remove_leftovers, scratch
from leakmatrix.environment.devices import driver_folders
from leakmatrix.environment.interfaces import Launch, Origin, Process, Progress
from leakmatrix.environment.solving.contents import Contents
from leakmatrix.environment.solving.prefix import built_prefix
from leakmatrix.environment.solving.solver import contents_of, known_contents
from leakmatrix.errors import UsageError
from leakmatrix.plan.cells import Source

# All that a probe sees of the user's variables: which cards it may use, as a scheduler assigned them.
_INHERITED = re.compile(r"CUDA_VISIBLE_DEVICES|CUDA_DEVICE_ORDER")


@dataclass(frozen=True)
class LocalEnvironment:
    prefix: Path
    contents: Contents

    @property
    def origin(self) -> Origin:
        return self.contents.origin(LocalBackend.name)

    @contextmanager
    def start(self, launch: Launch) -> Iterator[Process]:
        inherited = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
        with scratch() as folder:
            prefix, home = self.prefix, folder / "home"
            home.mkdir()
            if not launch.probe.handling.sandbox:
                # Environments share files through hard links, so an edit to one would reach all that are built later.
                prefix = folder / "prefix"
                subprocess.run(["cp", "-a", "--reflink=auto", self.prefix, prefix], check=True)
            own = {"HOME": str(home), "PYTHONPYCACHEPREFIX": str(prefix / "bytecode")}
            variables = inherited | own | self.contents.variables(str(prefix))
            if launch.device == "cuda" and (driver := driver_folders()):
                variables["LD_LIBRARY_PATH"] = ":".join(filter(None, [variables.get("LD_LIBRARY_PATH"), *driver]))
            with start_agent(prefix / "bin" / "python", launch, variables, [prefix]) as process:
                yield process


class LocalBackend:
    name = "local"

    def __init__(self, disk_budget: int) -> None:
        self._budget = DiskBudget(disk_budget)
        remove_leftovers()

    def identify(self, source: Source, progress: Progress) -> Origin:
        return contents_of(_recipe(source), progress).origin(self.name)

    def is_built(self, source: Source) -> bool:
        contents = known_contents(_recipe(source))
        return contents is not None and prefix_entry(contents.key).is_whole

    @contextmanager
    def prepare(self, source: Source, progress: Progress) -> Iterator[LocalEnvironment]:
        contents = contents_of(_recipe(source), progress)
        with built_prefix(contents, progress) as prefix:
            self._budget.enforce()
            yield LocalEnvironment(prefix, contents)


def _recipe(source: Source) -> Recipe:
    if not source.recipe:
        raise UsageError("the local back end cannot run an image", "Start a Docker engine, and use --backend docker.")
    return source.recipe
