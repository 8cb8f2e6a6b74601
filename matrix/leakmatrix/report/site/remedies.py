"""Advice in a form that can be pasted."""

import re
import shlex

from leakmatrix.analysis.rows import Row
from leakmatrix.catalogue.frameworks import find_package
from leakmatrix.catalogue.model import BUILD_NAMES
from leakmatrix.results.model import Cell
from leakmatrix.verdict.model import Verdict

_CALL = re.compile(r"[\w.]+\(\)")
_SETTING = re.compile(r"\b[A-Z][A-Z_]+=[\w:,]*\w")
_NAME = re.compile(r"\w[\w.+!-]*", re.ASCII)


def lines_to_paste(cell: Cell) -> list[str]:
    """A line of Python, and the variables that the advice names."""
    return [*filter(None, [_python_line(cell)]), *(f"export {each}" for each in _SETTING.findall(cell.advice))]


def _python_line(cell: Cell) -> str:
    samples = cell.samples
    if cell.verdict is Verdict.BACKLOG:
        return samples.sync_call if _CALL.fullmatch(samples.sync_call) else ""
    if samples.runtime != "python":
        return ""
    if cell.verdict is Verdict.DEFERRED:
        return "import gc; gc.collect()"
    if cell.verdict is Verdict.RETAINED and cell.place == "device allocator":
        return "torch.cuda.empty_cache()"
    if cell.verdict is Verdict.RETAINED and samples.allocator == "glibc":
        return "import ctypes; ctypes.CDLL(None).malloc_trim(0)"
    return ""


def install_command(row: Row) -> str:
    """For the very build that was measured. Empty where no one command gives that."""
    if row.community or row.own_build or not (_NAME.fullmatch(row.package) and _NAME.fullmatch(row.version)):
        return ""
    if row.build == BUILD_NAMES["pypi"]:
        return shlex.join(["pip", "install", f"{row.package}=={row.version}"])
    if row.build == BUILD_NAMES["conda"] and row.package != "python-freethreading":
        name = find_package(row.package).table.conda_name or row.package
        return shlex.join(["conda", "install", "-c", "conda-forge", f"{name}=={row.version}"])
    return ""
