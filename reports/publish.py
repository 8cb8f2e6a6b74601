"""Adds new cells to the published results, and writes README.md and upstream/ from them.

python reports/publish.py [RESULTS]...
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from leakmatrix.analysis.overview import Overview, PackageResults
from leakmatrix.analysis.release_status import Standing
from leakmatrix.analysis.rows import grouped
from leakmatrix.analysis.statements import Statement
from leakmatrix.files import write_atomically
from leakmatrix.report.bug_report import bug_report
from leakmatrix.report.markdown import literal
from leakmatrix.report.site.timeline import group_of, in_order
from leakmatrix.results import store
from leakmatrix.results.cell import Cell
from leakmatrix.text import file_name

UPSTREAM, MOST_RELEASES = "upstream", 12
SQUARES = {
    Standing.LEAK: ("🟥", "leaks"),
    Standing.GROWING: ("🟧", "keeps growing, with no proof of a leak"),
    Standing.PROBABLY_LEAKS: ("🟨", "probably does, as the releases on both sides do"),
    Standing.PROBABLY_GROWING: ("🟨", "probably does, as the releases on both sides do"),
    Standing.NO_LEAK_SEEN: ("🟩", "no leak seen in the operations tried"),
    Standing.OTHER_BUILD: ("⬜", "no answer for its makers' build"),
    Standing.NO_ANSWER: ("⬜", "no answer for its makers' build"),
}


def publish(new_results: Sequence[Path], reports: Path) -> None:
    """A cell is stored as it was measured, and gives way to a later one of its identity, machine and back end."""
    folder = reports / "results/cells"
    # A cell that cannot be read would be lost when its file is written again.
    stored = list(store.read_as_stored([folder, *new_results], sys.exit))
    if foreign := sorted({cell.package for cell, _ in stored if not cell.framework}):
        sys.exit(f"Only the catalogue's cells are published, and these are not: {', '.join(foreign)}")
    stored = _without_outdated_guesses(stored)
    overview = Overview(cell for cell, _ in stored)
    for package in overview.packages:
        lines = (msgspec.json.format(stored[row.position][1], indent=-1) + b"\n" for row in package.rows)
        write_atomically(folder / f"{file_name(package.name)}{store.MANY}", b"".join(lines))
    for single in folder.glob("*.json"):
        single.unlink()
    write_atomically(reports / "README.md", readme(overview).encode())
    current = upstream_reports(overview, [cell for cell, _ in stored])
    for fixed in set(reports.glob(f"{UPSTREAM}/*.md")) - {reports / name for name in current}:
        fixed.unlink()
    for name, text in current.items():
        write_atomically(reports / name, text.encode())


def _without_outdated_guesses(stored: list[tuple[Cell, bytes]]) -> list[tuple[Cell, bytes]]:
    """Growth that an older method could not prove also gives way to a newer method's answer from another machine."""

    def subject(cell: Cell) -> tuple[str, ...]:
        return cell.package, cell.version, cell.python, cell.probe, cell.device, cell.variant, cell.source_tag

    answers = grouped((cell for cell, _ in stored if cell.verdict.is_answer), subject)

    def is_outdated(cell: Cell) -> bool:
        is_guess = cell.verdict.keeps_growing and cell.evidence not in ("lost", "held")
        return is_guess and any(other.samples.method > cell.samples.method for other in answers[subject(cell)])

    return [(cell, text) for cell, text in stored if not is_outdated(cell)]


def upstream_reports(overview: Overview, cells: Sequence[Cell]) -> dict[str, str]:
    """By file name. Each is ready for the package's tracker."""
    texts = {}
    for package in overview.packages:
        for leak in _to_report(package):
            cell = cells[leak.row.position]
            alike = [row for row in package.rows if (row.probe, row.variant) == (leak.row.probe, leak.row.variant)]
            others = [cells[row.position] for row in alike if row.verdict.is_answer][-MOST_RELEASES:]
            texts[_report_name(leak)] = bug_report(cell, command=cell.command, boundary=[leak.sentence], others=others)
    return texts


def _to_report(package: PackageResults) -> list[Statement]:
    return [leak for leak in package.unfixed if leak.row.proved and not leak.row.own_build]


def _report_name(leak: Statement) -> str:
    return f"{UPSTREAM}/{file_name(leak.row.package, leak.row.probe)}.md"


def readme(overview: Overview) -> str:
    packages = in_order(overview.packages)
    blocks = [
        "<!-- Written by publish.py from results/. Do not edit. -->\n# Which releases leak memory?",
        f"{overview.summary} Last measured {max(row.date for row in overview.rows)[:10]}.",
        "`nox -s report` draws the full site, with each cell's plots and command, into `reports/site`. "
        "`leakmatrix audit requirements.txt` looks up your own pins.",
        "Each square is a measured release, oldest first:",
        "\n".join(f"- {square} {meaning}" for square, meaning in dict.fromkeys(SQUARES.values())),
    ]
    for title, group in grouped(packages, group_of).items():
        blocks += [f"## {title}", "\n".join(_table(group))]
    blocks.append("## Each leak")
    for package in (package for package in packages if package.leaks):
        links = {id(leak): f" [Bug report]({_report_name(leak)})" for leak in _to_report(package)}
        lines = (f"- {literal(leak.sentence)}{links.get(id(leak), '')}" for leak in reversed(package.leaks))
        blocks += [f"### {package.name}", "\n".join(lines)]
    return "\n\n".join(blocks) + "\n"


def _table(packages: Sequence[PackageResults]) -> Iterator[str]:
    yield "| package | from | releases | newest with an answer |\n|---|---|---|---|"
    for package in packages:
        name = f"[{package.name}](#{package.name})" if package.leaks else package.name
        squares = "".join(SQUARES[status.standing][0] for status in package.statuses)
        newest = package.newest_status
        yield f"| {name} | {package.releases[0].version} | {squares} | {newest.release.version}: {newest.label} |"


if __name__ == "__main__":
    publish(list(map(Path, sys.argv[1:])), Path(__file__).parent)
