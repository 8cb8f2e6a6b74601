import os
import subprocess
from contextlib import ExitStack, closing

import pytest
from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.solving.prefix import built_prefix
from leakmatrix.environment.solving.solver import contents_of
from leakmatrix.snapshot.changes import Observer
from leakmatrix.snapshot.losses import LossScanner
from leakmatrix.snapshot.memory import ProcMemory

SERVE = "char byte; while (read(0, &byte, 1) == 1) {{ {step}; write(1, &byte, 1); }}"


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


@pytest.fixture
def compiled(tmp_path, program):
    def build(start, step="", *flags):
        head = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\nvoid *volatile blocks[1 << 20];"
        source = f"{head} int n; int main(void) {{ {start}; {SERVE.format(step=step)} }}"
        command = [program("gcc"), "-fno-builtin", *flags, "-xc", "-", "-o", tmp_path / "program"]
        subprocess.run(command, input=source, text=True, check=True, timeout=120)
        return tmp_path / "program"

    return build


class Stepped:
    """A program that does one round for each byte on its input, and answers with a byte."""

    def __init__(self, process, memory):
        self.process, self.memory, self.observer = process, memory, Observer()

    def step(self):
        self.process.stdin.write(b"x")
        assert self.process.stdout.read(1)

    def losses(self, rounds=3):
        scanner = LossScanner()
        scanner.scan(self.memory)
        for _ in range(rounds):
            self.step()
            found = scanner.scan(self.memory)
        return found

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
