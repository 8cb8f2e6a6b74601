"""Advice in a form that can be pasted."""

import math
import re
import shlex

from leakmatrix.analysis.release_status import Leak
from leakmatrix.analysis.releases import MeasuredRelease
from leakmatrix.analysis.rows import Row
from leakmatrix.catalogue.frameworks import find_package
from leakmatrix.catalogue.specs import BUILD_NAMES
from leakmatrix.results.cell import Cell
from leakmatrix.text import sane
from leakmatrix.units import duration
from leakmatrix.verdict.judgement import Verdict

_CALL = re.compile(r"[\w.]+\(\)")
_SETTING = re.compile(r"\b[A-Z][A-Z_]+=[\w:,]*\w")
_NAME = re.compile(r"\w[\w.+!-]*", re.ASCII)
_BLANKS = {
    "--python PATH": "PATH is the Python interpreter in which your build is installed.",
    "--class-path CLASSPATH": "CLASSPATH lists the jars of your build, as `java -cp` takes them.",
}


def advice_for(row: Row, cell: Cell) -> str:
    """Empty if there is nothing to do. Older results may advise a budget that they had already used up."""
    spent = sane(sum(trace.wall_seconds for trace in cell.samples.traces)) or 0
    if cell.suggested_budget and cell.suggested_budget <= spent and "--budget" in row.advice:
        return f"It ran for {duration(spent)}. Rerun with `--budget {10 * math.ceil(spent / 5)}`."
    return "" if row.advice == "Nothing to do." or row.predates_loop else row.advice


def before_reproducing(row: Row) -> str:
    """What to do first, and what to put in the command's blanks."""
    sentences = ["First run `pip install .` in a clone of leakmatrix."]
    if row.own_build:
        sentences.append(f"This was measured on a build that you have to make yourself: {row.build}.")
    return " ".join(sentences + [sentence for blank, sentence in _BLANKS.items() if blank in row.command])


def lines_to_paste(row: Row, cell: Cell) -> list[str]:
    """A line of Python, and the variables that the advice names."""
    if row.predates_loop:
        return []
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


def install_command(release: MeasuredRelease, like: Row) -> str:
    """For the very build that was measured. Empty where no one command gives that."""
    row = next((row for row in release.rows if row.verdict.is_answer and row.variant == like.variant), None)
    if not row or row.community or row.own_build or not (_NAME.fullmatch(row.package) and _NAME.fullmatch(row.version)):
        return ""
    if row.build == BUILD_NAMES["pypi"]:
        return shlex.join(["pip", "install", f"{row.package}=={row.version}"])
    if row.build == BUILD_NAMES["conda"] and row.package != "python-freethreading":
        name = find_package(row.package).table.conda_name or row.package
        return shlex.join(["conda", "install", "-c", "conda-forge", f"{name}=={row.version}"])
    return ""


def bisect_command(leak: Leak) -> str:
    """The cell's own command, for the releases from the last that has the leak. Empty if it names no release."""
    row = leak.row
    try:
        words = shlex.split(row.command)
    except ValueError:
        return ""
    if (
        row.own_build
        or not leak.last_seen.number
        or words[:3] != ["leakmatrix", "run", f"{row.package}=={row.version}"]
    ):
        return ""
    return shlex.join(["leakmatrix", "bisect", f"{row.package}>={leak.last_seen.number}", *words[3:]])
