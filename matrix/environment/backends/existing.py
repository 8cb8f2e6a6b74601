"""An interpreter that is already there. Nothing is installed into it."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from matrix.environment.backends.subprocess_agent import start_agent
from matrix.environment.model import Launch, Origin, Process


@dataclass(frozen=True)
class Existing:
    python: Path

    @property
    def origin(self) -> Origin:
        return Origin(backend="local")

    def start(self, launch: Launch) -> AbstractContextManager[Process]:
        return start_agent(self.python, launch, os.environ)
