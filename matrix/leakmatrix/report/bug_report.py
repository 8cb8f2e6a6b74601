"""Markdown for an upstream bug report. A cell may come from anyone, so all of its text stays text."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from leakmatrix.agent.languages import LANGUAGES
from leakmatrix.analysis.rates import loss, outcome
from leakmatrix.analysis.rows import SENTENCE_LIMIT, Row, newest_rows
from leakmatrix.locations import AGENT
from leakmatrix.report.markdown import literal
from leakmatrix.results.cell import Cell, Culprit, Explanation
from leakmatrix.text import listing, one_line, printable, sane, size
from leakmatrix.verdict.judgement import Verdict

MOST_HELPER_CHARACTERS = 48_000  # GitHub takes 65,536 in all
REPEAT = AGENT / "repeat.py"
# It should grow by enough to show in resident memory, within a maintainer's patience.
ENOUGH_BYTES, MOST_SECONDS, LEAST_STEPS = 50 << 20, 60, 10


def bug_report(cell: Cell, *, command: str, boundary: Sequence[str] = (), others: Sequence[Cell] = ()) -> str:
    """`boundary` holds sentences. The rates are listed in the order of `others`, after `cell` unless it is there."""
    blocks = [
        *_summary(cell, boundary),
        *_reproduction(cell, command),
        "## Rates",
        _rates(others if any(other.key == cell.key for other in others) else [cell, *others]),
        *(_allocations(cell.explanation) if cell.explanation else ()),
        *_environment(cell),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _summary(cell: Cell, boundary: Sequence[str]) -> Iterator[str]:
    (row,) = newest_rows([cell])
    verb = "loses" if row.verdict is Verdict.LEAK else "grows by"
    finding = f" {verb} {loss([row])}" if row.verdict.keeps_growing else f", {row.probe}: {outcome(row)}"
    yield f"# {_text(row.release_name + finding)}"
    yield _text(row.reason)
    yield _bullets(boundary)


def _reproduction(cell: Cell, command: str) -> Iterator[str]:
    probe = cell.probe_file
    yield "## To reproduce"
    yield _fenced(command, "sh")
    if not probe.source:
        yield f"It repeats the test {_text(cell.probe)}."
        return
    yield f"It repeats the work in {_text(probe.file)}:"
    yield _code(probe.file, probe.source)
    room, left_out = MOST_HELPER_CHARACTERS, []
    for name, source in probe.imported.items():
        if len(source) > room:
            left_out.append(name)
            continue
        room -= len(source)
        yield f"It needs {_text(name)}:"
        yield _code(name, source)
    if left_out:
        yield f"It also needs {_text(listing(left_out))}, for which there is no room here."
    if probe.file.endswith(".py") and not cell.samples.own_run and "::" not in cell.probe:
        yield from _without_the_tool(cell)


def _without_the_tool(cell: Cell) -> Iterator[str]:
    """For a probe, which nothing calls if it is run as a script."""
    by_size = ENOUGH_BYTES / max(1.0, sane(cell.bytes_per_step) or 0)
    by_time = MOST_SECONDS * (sane(cell.steps) or 0) / max(1e-6, sane(cell.seconds) or 0)
    steps = int(float(f"{max(LEAST_STEPS, min(by_size, by_time)):.1g}"))
    words = ["python", REPEAT.name, cell.probe_file.file, str(steps), cell.device, cell.version]
    yield "### Without leakmatrix"
    yield f"Install the release, save the code above and this {REPEAT.name} in one folder, and run:"
    yield _fenced(shlex.join(words), "sh")
    yield _code(REPEAT.name, REPEAT.read_text())


def _code(file: str, source: str) -> str:
    language = LANGUAGES.get(PurePath(file).suffix)
    return _fenced(source, language.name if language else "")


def _rates(cells: Sequence[Cell]) -> str:
    rows = [row for cell in cells for row in newest_rows([cell])]
    return _table(
        ("Release", "Python", "Verdict, per step", "Bounds", "Steps"),
        ((row.release_name, row.python, outcome(row), _bounds(row), f"{row.steps:,}") for row in rows),
    )


def _bounds(row: Row) -> str:
    if row.bytes_per_step_high:
        return f"{size(row.bytes_per_step_low)} to {size(row.bytes_per_step_high)}"
    return "" if row.floor_bytes_per_step is None else f"no leak above {size(row.floor_bytes_per_step)}"


def _allocations(explanation: Explanation) -> Iterator[str]:
    short, long = explanation.steps
    yield "## Who allocated it"
    yield _bullets(
        f"{name}: {value}" for name, value in (("Line", explanation.line), ("Library", explanation.library)) if value
    )
    yield (
        f"Between runs of {short:,} and {long:,} steps, {_text(explanation.profiler)} saw "
        f"{size(explanation.bytes_per_step)} per step stay allocated. Stacks are innermost first."
    )
    for culprit in explanation.stacks:
        yield f"{size(culprit.bytes_per_step)} per step:"
        yield _fenced("\n".join(culprit.stack or [culprit.name]))
    yield _culprits("Library", explanation.libraries)
    yield _culprits("Python line", explanation.lines)
    yield _culprits("Python type", explanation.types)


def _culprits(heading: str, culprits: Sequence[Culprit]) -> str:
    lines = [(culprit.name, size(culprit.bytes_per_step)) for culprit in culprits]
    return _table((heading, "Per step"), lines) if lines else ""


def _environment(cell: Cell) -> Iterator[str]:
    machine, origin = cell.machine, cell.environment
    facts = {
        "Release": f"{cell.package} {cell.version}",
        "Community build": cell.community,
        "Build": cell.build,
        "Adjusted": " ".join(cell.adjustments),
        "Python": cell.python_version or cell.python,
        "Device": " ".join(filter(None, (cell.device, machine.gpu))),
        "With": ", ".join([*cell.requirements, *cell.variables]),
        "Machine": f"{machine.system} {machine.architecture}, {machine.processor}, {machine.cores} cores",
        "Measured": f"{cell.date[:10]} by leakmatrix {cell.tool}, on its {origin.backend} back end",
    }
    yield "## Environment"
    yield _bullets(f"{name}: {value}" for name, value in facts.items() if value)
    if origin.packages:
        yield "<details><summary>All packages</summary>"
        yield _fenced("\n".join(f"{name} {version}" for name, version in sorted(origin.packages.items())))
        yield "</details>"


def _text(text: str) -> str:
    return literal(one_line(text, SENTENCE_LIMIT))


def _bullets(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {_text(sentence)}" for sentence in sentences)


def _table(headings: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(map(_text, line))} |" for line in (headings, *lines))
    return "\n".join([head, "|---" * len(headings) + "|", *body])


def _fenced(text: str, language: str = "") -> str:
    """The fence is longer than any run of backticks inside, which therefore cannot close it."""
    text = printable(text).rstrip()
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"
