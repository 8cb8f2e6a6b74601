"""Where the agent's files are, and how it writes paths for people."""

import os
import sys

MYPY = False
if MYPY:
    from typing import Any

AGENT_FOLDER = os.path.dirname(os.path.abspath(__file__))


def is_agent_file(path):
    # type: (str) -> bool
    return path.startswith(AGENT_FOLDER + os.sep)


def output(name):
    # type: (str) -> str
    return os.path.join(os.environ["LEAKMATRIX_OUTPUT"], name)


def place(path, line):
    # type: (str, int) -> str
    """From the folder that it was imported from, as in torch/nn/module.py:12."""
    roots = [root for root in map(os.path.abspath, sys.path) if path.startswith(root + os.sep)]
    return as_text("%s:%d" % (path[len(max(roots, key=len)) + 1 :] if roots else path, line))


def as_text(text):
    # type: (Any) -> str
    data = text if isinstance(text, bytes) else text.encode("utf-8", "replace")  # type: bytes
    return data.decode("utf-8", "replace")
