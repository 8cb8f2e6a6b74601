"""A notebook, run from top to bottom. It needs no IPython: the magics that do work are carried out here."""

import ast
import os
import re
import runpy
import shlex
import subprocess
import sys
import types

from ..channel import Refusal
from .notebook_source import as_python, cells_of
from .probe import event_loop
from .program import Program
from .syntax import parse

MYPY = False
if MYPY:
    from typing import Any

SHELL_MAGICS = ("cat", "cp", "ls", "mkdir", "mv", "rm", "rmdir")
TEXT_MAGICS = ("HTML", "html", "javascript", "js", "latex", "markdown", "svg")
# The environment under test stays as it is.
INSTALLING = re.compile(r"(^|[\s/])(pip[\d.]*|conda|mamba|apt|apt-get)\s+(-\S+\s+)*(install|uninstall|update)\b")
PLACEHOLDER = re.compile(r"\{([^{}]+)\}|\$(\w+)")


class Notebook(Program):
    def __init__(self, path, arguments, described):
        # type: (str, list[str], dict[str, Any]) -> None
        Program.__init__(self, path, arguments, described, os.path.dirname(path))
        with open(path, "rb") as stream:
            cells = [as_python(cell) for cell in cells_of(stream.read())]
        self.source = "\n".join(line for cell in cells for line in cell) + "\n"
        self.cell_lines = [1 + sum(map(len, cells[:number])) for number in range(len(cells))]

    def parse(self, path):
        # type: (str) -> Any
        return parse(self.source, path) if path == self.path else Program.parse(self, path)

    def compile(self, tree, path):
        # type: (Any, str) -> Any
        return compile(tree, path, "exec", getattr(ast, "PyCF_ALLOW_TOP_LEVEL_AWAIT", 0), True)

    def prepare(self):
        # type: () -> None
        os.chdir(self.folder)
        os.environ.setdefault("MPLBACKEND", "agg")
        Program.prepare(self)

    def execute(self, names):
        # type: (dict[str, Any]) -> None
        names.update(get_ipython=Shell, display=lambda *_shown, **_options: None)
        waiting = eval(self.code_of(self.path), names)
        if type(waiting) is getattr(types, "CoroutineType", None):
            event_loop(waiting).run_until_complete(waiting)

    def describe(self, error):
        # type: (BaseException) -> dict[str, object]
        failure = Program.describe(self, error)  # type: dict[str, Any]
        before = [first for first in self.cell_lines if first <= (failure.get("line") or 0)]
        if before:
            self.noun, failure["line"] = "notebook's cell %d" % len(before), failure["line"] - before[-1] + 1
        return failure


class Shell(object):
    """What `get_ipython()` gives."""

    def system(self, command):
        # type: (str) -> None
        self.getoutput(command)

    def getoutput(self, command):
        # type: (str) -> list[str]
        return [] if INSTALLING.search(command) else run(["/bin/sh", "-c", expanded(command)])

    def run_line_magic(self, name, words):
        # type: (str, str) -> None
        """The rest only set how things are shown, or reloaded."""
        if name in SHELL_MAGICS:
            self.system("%s %s" % (name, words))
        elif name == "cd" and words.strip():
            os.chdir(os.path.expanduser(shlex.split(expanded(words))[-1]))
        elif name == "env" and re.match(r"\w+[= ]", words):
            variable, value = re.split("[= ]", expanded(words), maxsplit=1)
            os.environ[variable] = value.strip()
        elif name == "run":
            sys.argv = shlex.split(expanded(words))
            defined = runpy.run_path(sys.argv[0], run_name="__main__")
            vars(sys.modules["__main__"]).update(each for each in defined.items() if not each[0].startswith("__"))

    def run_cell_magic(self, name, words, body):
        # type: (str, str, str) -> None
        if name in ("bash", "sh"):
            run([name, "-c", "\n".join(":" if INSTALLING.search(line) else line for line in body.split("\n"))])
        elif name in ("writefile", "file"):
            options = shlex.split(expanded(words))
            with open(options[-1], "ab" if "-a" in options else "wb") as stream:
                stream.write(body.encode("utf-8"))
        elif name not in TEXT_MAGICS:
            raise Refusal("raised", "it has a %%%%%s cell, which only IPython can run" % name)


def run(words):
    # type: (list[str]) -> list[str]
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ.get("PATH", os.defpath)
    child = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=dict(os.environ, PATH=path))
    return child.communicate()[0].decode("utf-8", "replace").splitlines()


def expanded(text):
    # type: (str) -> str
    """With the notebook's values for `{name}` and `$name`. As in IPython, what Python cannot give is left alone."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals is globals():
        frame = frame.f_back
    try:
        return PLACEHOLDER.sub(lambda at: str(eval(at.group(1) or at.group(2), frame.f_globals, frame.f_locals)), text)
    except Exception:
        return text
