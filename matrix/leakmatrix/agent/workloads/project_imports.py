"""Lets the modules of the user's project be rewritten as they are imported."""

import os
import sys
import types

from ..paths import as_text, is_agent_file

MYPY = False
if MYPY:
    from typing import Any, Callable

STANDARD_LIBRARY = os.path.dirname(os.path.realpath(os.__file__)) + os.sep
EVENT_LOOP = "asyncio/base_events.py"


class Project(object):
    def __init__(self, folders, package):
        # type: (list[str], str) -> None
        """The `package` that is run with -m belongs to it, wherever that is installed."""
        self.folders = [os.path.join(os.path.realpath(folder), "") for folder in folders]
        self.installed = "-packages/%s/" % package
        self.names = {}  # type: dict[str, str]

    def name_of(self, path):
        # type: (str) -> str
        """As a result gives it. Empty for a file that is not the project's."""
        if path not in self.names:
            self.names[path] = self.find_name(os.path.realpath(path))
        return self.names[path]

    def find_name(self, path):
        # type: (str) -> str
        if self.installed in path:
            return as_text(path.rpartition("-packages/")[2])
        if "-packages/" in path or is_agent_file(path) or path.startswith(STANDARD_LIBRARY):
            return EVENT_LOOP if path.endswith(EVENT_LOOP) else ""
        return next((as_text(path[len(folder) :]) for folder in self.folders if path.startswith(folder)), "")

    def modules(self):
        # type: () -> list[tuple[str, Any]]
        loaded = [(name, each) for name, each in list(sys.modules.items()) if type(each) is types.ModuleType]
        files = [(name, each, vars(each).get("__file__") or "") for name, each in loaded]
        near = [each for each in files if self.installed in each[2] or "-packages/" not in each[2]]
        return [(name, each) for name, each, file in near if file and self.name_of(file) not in ("", EVENT_LOOP)]


def rewrite_imports(code_of):
    # type: (Callable[[str], Any]) -> None
    """`code_of` gives the code for a source file, or None to leave it to Python."""
    if sys.version_info[0] == 2:
        sys.meta_path.append(OldFinder(code_of))
        return
    from importlib.machinery import SourceFileLoader

    plain = SourceFileLoader.get_code
    SourceFileLoader.get_code = lambda self, name: code_of(self.path) or plain(self, name)  # type: ignore


class OldFinder(object):
    """For Python 2."""

    def __init__(self, code_of):
        # type: (Callable[[str], Any]) -> None
        self.code_of, self.pkgutil = code_of, __import__("pkgutil")

    def find_module(self, name, folders=None):
        # type: (str, Any) -> Any
        if name in sys.builtin_module_names:
            return None
        found = (self.pkgutil.ImpImporter(each or ".").find_module(name) for each in folders or sys.path)
        loader = next((each for each in found if each), None)  # type: Any
        code = loader and not loader.is_package(name) and loader.filename.endswith(".py")
        if not (code and self.code_of(loader.filename)):
            return None
        loader.code = self.code_of(loader.filename)
        loader.load_module = lambda name: self.load(name, loader)
        return loader

    def load(self, name, loader):
        # type: (str, Any) -> Any
        loader.file.close()
        module = sys.modules.setdefault(name, types.ModuleType(name))
        module.__file__ = loader.filename
        try:
            eval(loader.code, vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        return sys.modules[name]
