"""Turns a notebook's cells into Python, line for line. The host reads it too."""

import json
import re

from .syntax import parse

MYPY = False
if MYPY:
    from typing import Any

SPECIAL_LINE = re.compile(r"(\s*)([\w\s,.]+=\s*)?(!{1,2}|%)(.*)|(\s*)(\?.*|[\w.]+\?{1,2})\s*$")
# These run the rest of their line or cell as Python.
TIMERS = ("capture", "memit", "prun", "time", "timeit")
TIMER_OPTIONS = re.compile(r"(-[nrplsi] ?\w+\s+|-[a-z]\s+)*")


def cells_of(content):
    # type: (bytes) -> list[str]
    """The code cells. Raises ValueError for what is not a Python notebook."""
    try:
        notebook = json.loads(content.decode("utf-8-sig"))
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python").lower()
        cells = ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError):
        raise ValueError("not a notebook in the format of Jupyter 4 or later")
    if not language.startswith("python"):
        raise ValueError("not a Python notebook")
    return [re.sub(r"\r\n?", "\n", cell) for cell in cells]


def as_python(cell):
    # type: (str) -> list[str]
    """Only a line that Python rejects is taken for IPython's, since `% width` may continue a statement."""
    lines = cell.split("\n")
    first = next((at for at, line in enumerate(lines) if line.strip()), 0)
    if lines[first].startswith("%%"):
        name, _, options = lines[first][2:].partition(" ")
        if name not in TIMERS:
            call = "get_ipython().run_cell_magic(%r, %r, %r)" % (name, options, "\n".join(lines[first + 1 :]) + "\n")
            return [call] + [""] * (len(lines) - 1)
        lines[first] = ""
    while True:
        at = first_special_line(lines)
        if at is None:
            return lines
        while lines[at].endswith("\\") and at + 1 < len(lines):
            lines[at] = lines[at][:-1] + lines.pop(at + 1)
            lines.append("")
        lines[at] = translated(SPECIAL_LINE.match(lines[at]))


def first_special_line(lines):
    # type: (list[str]) -> int | None
    """The first that starts a statement: all before it is whole, or lacks only a block's body."""
    for at, line in enumerate(lines):
        found = SPECIAL_LINE.match(line)
        indent = re.split(r"\S", line)[0]
        if found and any(is_python(lines[:at] + [indent + "pass"] + end) for end in closings(indent)):
            return at
    return None


def closings(indent):
    # type: (str) -> list[list[str]]
    """What may be needed to end the statement that a line with this indent is in."""
    return [[]] + [[indent[:width] + "finally: pass"] for width in range(len(indent))]


def is_python(lines):
    # type: (list[str]) -> bool
    try:
        parse("\n".join(lines) + "\n", "cell")
    except (SyntaxError, ValueError):
        return False
    return True


def translated(found):
    # type: (Any) -> str
    indent, target, mark, rest = (each or "" for each in found.groups()[:4])
    if not mark:  # a request for help
        return str(found.group(5) + "pass")
    name, _, words = rest.partition(" ")
    if mark == "%" and name in TIMERS:
        return "%s%s%s" % (indent, target, TIMER_OPTIONS.sub("", words.strip(), count=1) or "pass")
    if mark == "%":
        return "%s%sget_ipython().run_line_magic(%r, %r)" % (indent, target, name, words)
    return "%s%sget_ipython().%s(%r)" % (indent, target, "getoutput" if target else "system", rest)
