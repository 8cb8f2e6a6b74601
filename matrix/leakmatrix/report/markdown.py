"""A summary for a CI job."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import pandas

from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.releases import MeasuredRelease
from leakmatrix.analysis.rows import grouped
from leakmatrix.report.grid import bands, cell_text, header_text, label_text, lines_of
from leakmatrix.text import plural
from leakmatrix.verdict.model import Verdict

# GitHub drops a step's whole summary if it passes 1 MiB.
MOST_BYTES = 900_000
MOST_TABLES = 50
RELEASES_IN_A_TABLE = 10
_MARKUP = re.compile(r"[\\`*_\[\]<>|&#~$@]|:(?=\S)|(?<=www)\.|^[-+]", re.IGNORECASE)


def summary(overview: Overview) -> bytes:
    content = bytearray()
    for block in map(str.encode, _blocks(overview)):
        if len(content) + len(block) > MOST_BYTES:
            return bytes(content) + b"\nThe rest is in the site.\n"
        content += block + b"\n"
    return bytes(content)


def _blocks(overview: Overview) -> Iterator[str]:
    yield "# leakmatrix results\n"
    counts = Counter(row.verdict for row in overview.rows if row.applies)
    verdicts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    yield f"{plural(counts.total(), 'cell')}: {verdicts}.\n"
    for finding in (*overview.leaks, *overview.false_alarms):
        yield f"- {literal(finding.sentence)}"
    for sentence, _ in overview.disagreements:
        yield f"- {literal(sentence)}"
    packages = grouped(overview.releases, lambda release: release.package).values()
    tables = [band for releases in packages for band in bands(releases, RELEASES_IN_A_TABLE)]
    yield from map(_table, tables[:MOST_TABLES])
    if len(tables) > MOST_TABLES:
        yield f"\nThe site has {plural(len(tables) - MOST_TABLES, 'more table')}."


def _table(releases: Sequence[MeasuredRelease]) -> str:
    grid = lines_of(releases)
    entries = [
        (number, slot.release.version, "\n".join(cell_text(row, slot, line) for row in slot.shown))
        for number, line in enumerate(grid)
        for slot in line.slots
    ]
    frame = pandas.DataFrame(entries, columns=["probe", "release", "text"])
    frame = frame.pivot(index="probe", columns="release", values="text").fillna("")
    frame = frame[[release.version for release in releases]].set_axis(list(map(label_text, grid)))
    lines = [_line([releases[0].package, *map(header_text, releases)]), "|---" * (len(releases) + 1) + "|"]
    return "\n" + "\n".join([*lines, *map(_line, frame.itertuples())])


def _line(values: Sequence[str]) -> str:
    cells = ("<br>".join("**leak**" if part == "leak" else literal(part) for part in one.split("\n")) for one in values)
    return f"| {' | '.join(cells)} |"


def literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text.strip())
