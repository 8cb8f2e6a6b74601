"""A module or package, as `python -m` runs it."""

import os
import runpy
import sys

from ..channel import Refusal
from .base import make_importable
from .program import Program

MYPY = False
if MYPY:
    from typing import Any


class Module(Program):
    def __init__(self, name, arguments, described):
        # type: (str, list[str], dict[str, Any]) -> None
        top = name.partition(".")[0]
        make_importable(os.getcwd())
        folder = folder_with(top)
        path = os.path.join(folder, *name.split("."))
        path = os.path.join(path, "__main__.py") if os.path.isdir(path) else path + ".py"
        if not (folder and os.path.isfile(path)):
            raise Refusal("missing_api", "there is no module %s to run. If it is your project, add --with ." % name)
        Program.__init__(self, path, arguments, described, folder, top)
        self.module = name

    def make_importable(self):
        # type: () -> None
        pass

    def execute(self, names):
        # type: (dict[str, Any]) -> None
        runpy._run_module_as_main(self.module)  # type: ignore[attr-defined]


def folder_with(name):
    # type: (str) -> str
    """Where a top-level module would be imported from. Nothing is imported."""
    if sys.version_info[0] == 2:
        found = __import__("pkgutil").find_loader(name)
        path = found and found.filename
    else:
        spec = __import__("importlib.util").util.find_spec(name)
        path = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return str(os.path.dirname(path)) if path else ""
