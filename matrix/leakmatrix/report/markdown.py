"""A summary for a CI job."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.rates import describe
from leakmatrix.analysis.releases import MeasuredRelease
from leakmatrix.analysis.rows import grouped
from leakmatrix.analysis.statements import title
from leakmatrix.report.grid import bands, cell_text, header_text, label_text, lines_of
from leakmatrix.text import plural
from leakmatrix.verdict.judgement import Verdict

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
    counts = Counter(row.look for row in overview.rows if row.applies)
    verdicts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    yield f"{plural(counts.total(), 'cell')}: {verdicts}.\n"
    for sentence in overview.sentences:
        yield f"- {literal(sentence)}"
    for row in [row for row in overview.rows if len(row.findings) > 1][:MOST_TABLES]:
        yield f"- {literal(title(row))}"
        yield from (f"  - {each.verdict}: {literal(describe(each, row))}" for each in row.findings)
    packages = grouped(overview.releases, lambda release: release.package).values()
    tables = [band for releases in packages for band in bands(releases, RELEASES_IN_A_TABLE)]
    yield from map(_table, tables[:MOST_TABLES])
    if len(tables) > MOST_TABLES:
        yield f"\nThe site has {plural(len(tables) - MOST_TABLES, 'more table')}."


def _table(releases: Sequence[MeasuredRelease]) -> str:
    lines = [_line([releases[0].package, *map(header_text, releases)]), "|---" * (len(releases) + 1) + "|"]
    for line in lines_of(releases):
        texts = {slot.release: "\n".join(cell_text(row, slot, line) for row in slot.shown) for slot in line.slots}
        lines.append(_line([label_text(line), *(texts.get(release, "") for release in releases)]))
    return "\n" + "\n".join(lines)


def _line(values: Sequence[str]) -> str:
    cells = ("<br>".join("**leak**" if part == "leak" else literal(part) for part in one.split("\n")) for one in values)
    return f"| {' | '.join(cells)} |"


@lru_cache(maxsize=1024)
def literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text.strip())
