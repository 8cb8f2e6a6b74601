"""Which kind of work a file is. The host describes it in LEAKMATRIX_WORKLOAD."""

import json
import os
import sys

from .probe_or_script import is_probe
from .syntax import LOOPS, kind, nodes_in, parse

MYPY = False
if MYPY:
    from typing import Any

    from .base import Workload


def choose_workload(path):
    # type: (str) -> Workload
    described = json.loads(os.environ.pop("LEAKMATRIX_WORKLOAD"))
    arguments = list(map(native, described["arguments"]))
    if described["service"]:
        from .client_service import ClientService
        from .service import Service

        service = ClientService if described["service"]["client"] else Service
        return service(path, patience=described["patience"], **described["service"])
    if described["package"]:
        from .module import Module

        return Module(native(described["package"]), arguments, described)
    if path.lower().endswith(".ipynb"):
        from .notebook import Notebook

        return Notebook(path, arguments, described)
    if described.get("test"):
        from .pytest_test import PytestTest

        return PytestTest(path, native(described["test"]), native(described.get("module", "")))
    with open(path, "rb") as source:
        tree = parse(source.read(), path)
    if described.get("loop") or not (is_probe(tree) or may_import_step(tree)):
        from .program import Program

        return Program(path, arguments, described, os.path.dirname(path))
    from .probe import Probe

    return Probe(path, arguments)


def may_import_step(tree):
    # type: (Any) -> bool
    """With `from other_probe import *`, from a file beside it."""
    stars = (node for node in nodes_in(tree) if kind(node) == "ImportFrom" and node.names[0].name == "*")
    folder = os.path.dirname(os.environ["LEAKMATRIX_PROBE"])
    paths = [os.path.join(folder, *(node.module or "").split(".")) + ".py" for node in stars]
    for path in filter(os.path.isfile, [] if any(kind(node) in LOOPS for node in nodes_in(tree)) else paths):
        with open(path, "rb") as source:
            if is_probe(parse(source.read(), path)):
                return True
    return False


def native(text):
    # type: (Any) -> Any
    return text if sys.version_info[0] > 2 else text.encode("utf-8")
