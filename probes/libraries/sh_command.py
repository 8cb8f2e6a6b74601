# /// script
# [tool.leakmatrix]
# operation = "command"
# upstream = ["https://github.com/amoffat/sh/issues/336"]
# devices = ["cpu"]
# applies-to = ["sh"]
# ///
"""Runs a command that does nothing."""

import sh

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    return sh.Command("/bin/true")


def step(command):
    # type: (Any) -> None
    command()
