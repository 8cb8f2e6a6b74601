"""Which kind of work a file is. The host describes it in LEAKMATRIX_WORKLOAD."""

import ast
import json
import os
import sys

from .loop_finder import find_loop, is_probe, kind, nodes_in

MYPY = False
if MYPY:
    from typing import Any

    from .base import Workload


def choose_workload(path):
    # type: (str) -> Workload
    described = json.loads(os.environ.pop("LEAKMATRIX_WORKLOAD", "{}"))
    if described.get("service"):
        from .service import Service

        return Service(path, patience=described["patience"], **described["service"])
    if described.get("test"):
        from .pytest_test import PytestTest

        return PytestTest(path, native(described["test"]), native(described.get("module", "")))
    with open(path, "rb") as source:
        tree = compile(source.read(), path, "exec", ast.PyCF_ONLY_AST, True)
    if described.get("loop") or not (is_probe(tree) or may_import_step(tree)):
        from .script import Script

        return Script(path, tree, described["loop"], list(map(native, described["arguments"])), described["handling"])
    from .probe import Probe

    return Probe(path, list(map(native, described.get("arguments", []))))


def may_import_step(tree):
    # type: (Any) -> bool
    """With `from other_probe import *`, from a file beside it."""
    stars = (node for node in nodes_in(tree) if kind(node) == "ImportFrom" and node.names[0].name == "*")
    folder = os.path.dirname(os.environ["LEAKMATRIX_PROBE"])
    paths = [os.path.join(folder, *(node.module or "").split(".")) + ".py" for node in stars]
    for path in filter(os.path.isfile, paths if not find_loop(tree) else []):
        with open(path, "rb") as source:
            if is_probe(ast.parse(source.read(), path)):
                return True
    return False


def native(text):
    # type: (Any) -> Any
    return text if sys.version_info[0] > 2 else text.encode("utf-8")
