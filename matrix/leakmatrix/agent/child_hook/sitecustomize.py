"""Runs at the start of each Python that the workload starts, since this folder is on PYTHONPATH."""

import os
import sys


def start():
    # type: () -> None
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    sys.path.extend(
        filter(None, [os.environ.get("LEAKMATRIX_LAST_PATH")])
    )  # a service file's folder, after an image's own
    package = sys.modules["_leakmatrix"] = type(sys)("_leakmatrix")
    package.__path__ = [os.path.dirname(folder)]
    __import__("_leakmatrix.reporter")
    package.reporter.start_in_child()
    package.reporter.follow_forks()
    # The environment may have a sitecustomize of its own, which this one has hidden.
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = this


start()
