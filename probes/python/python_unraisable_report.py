# /// script
# [tool.leakmatrix]
# operation = "unraisable exception kept in a local list"
# upstream = ["https://github.com/python/cpython/issues/157443"]
# devices = ["cpu"]
# applies-to = ["python"]
# ///
"""Keeps the argument of sys.unraisablehook in a list that its own traceback reaches, which makes a cycle."""

import sys
from typing import Any


class FailsToClose:
    def __del__(self) -> None:
        raise OSError("already closed")


def step(state: Any) -> None:
    reports: list[Any] = []
    usual_hook, sys.unraisablehook = sys.unraisablehook, reports.append
    FailsToClose()
    sys.unraisablehook = usual_hook
