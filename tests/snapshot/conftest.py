import os
import subprocess
from contextlib import ExitStack, closing

import pytest
from leakmatrix.catalogue.model import Recipe
from leakmatrix.environment.solving.prefix import built_prefix
from leakmatrix.environment.solving.solver import contents_of
from leakmatrix.snapshot.changes import Observer
from leakmatrix.snapshot.memory import ProcMemory


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def interpreter(stack):
    """A real one, from conda-forge."""

    def install(version, *others):
        contents = contents_of(Recipe(name="python", python=version, conda=others), print)
        return stack.enter_context(built_prefix(contents, print)) / "bin/python"

    return install


class Stepped:
    """A program that does one round for each byte on its input, and answers with a byte."""

    def __init__(self, process, memory):
        self.process, self.memory, self.observer = process, memory, Observer()

    def step(self):
        self.process.stdin.write(b"x")
        assert self.process.stdout.read(1)

    def changes(self, rounds=5):
        for second in range(rounds):
            self.step()
            found = self.observer.look(self.memory, second)
        return found


@pytest.fixture
def stepped(stack):
    def start(*command, **variables):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        process = stack.enter_context(subprocess.Popen(command, env=os.environ | variables, **pipes))
        stack.callback(process.kill)
        program = Stepped(process, None)
        program.step()
        program.memory = stack.enter_context(closing(ProcMemory(process.pid)))
        return program

    return start
