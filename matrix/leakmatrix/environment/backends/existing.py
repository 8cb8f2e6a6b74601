"""An interpreter that is already there. Nothing is installed into it."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from leakmatrix.catalogue.specs import Device
from leakmatrix.environment.backends.subprocess_agent import start_agent
from leakmatrix.environment.interfaces import Launch, Origin, Process, Progress
from leakmatrix.plan.cells import Interpreter


@dataclass(frozen=True)
class Existing:
    python: Path

    @property
    def origin(self) -> Origin:
        return Origin(backend="local")

    def start(self, launch: Launch) -> AbstractContextManager[Process]:
        return start_agent(self.python, launch, os.environ)


class ExistingInterpreters:
    def require_possible(self, source: Interpreter, device: Device) -> None:
        """The agent looks for the device itself."""

    def identify(self, source: Interpreter, progress: Progress) -> Origin:
        return Existing(source.path).origin

    def is_built(self, source: Interpreter) -> bool:
        return True

    def prepare(self, source: Interpreter, progress: Progress) -> AbstractContextManager[Existing]:
        return nullcontext(Existing(source.path))
