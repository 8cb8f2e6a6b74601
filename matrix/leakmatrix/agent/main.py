"""Starts the agent under a private package name, so that none of its modules hides one that a probe imports."""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    sys.dont_write_bytecode |= sys.version_info[0] == 2  # it would put its files among ours
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(folder)]
    package = sys.modules["_leakmatrix"] = types.ModuleType("_leakmatrix")
    package.__path__ = [folder]
    importlib.import_module("_leakmatrix." + ("worker" if "LEAKMATRIX_WORKER" in os.environ else "launcher")).main()
