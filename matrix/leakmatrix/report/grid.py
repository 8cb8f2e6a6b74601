"""Probes by releases. Most pairs can be empty, so a grid costs no more than its cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from leakmatrix.analysis.rates import figure
from leakmatrix.analysis.releases import MeasuredRelease
from leakmatrix.analysis.rows import Row, grouped
from leakmatrix.catalogue.specs import Device


@dataclass(frozen=True)
class Slot:
    """The cells at one crossing, and how many crossings before it are empty."""

    column: int
    skipped: int
    release: MeasuredRelease
    rows: list[Row]

    @property
    def shown(self) -> list[Row]:
        """Machines and back ends that agree are drawn once."""
        return [same[0] for same in grouped(self.rows, _look).values()]

    def alike(self, row: Row) -> list[Row]:
        return [other for other in self.rows if other.applies and _look(other) == _look(row)]


@dataclass(frozen=True)
class GridLine:
    first: Row
    variant: str  # if all its cells share one
    slots: list[Slot]
    skipped: int  # after the last slot
    is_edited: bool  # its answers are for more than one version of the probe


def lines_of(releases: Sequence[MeasuredRelease]) -> list[GridLine]:
    """A probe's devices are on neighbouring lines."""
    crossings: dict[tuple[str, Device], list[tuple[int, list[Row]]]] = {}
    for column, release in enumerate(releases):
        for key, rows in grouped(release.rows, lambda row: (row.probe, row.device)).items():
            crossings.setdefault(key, []).append((column, rows))
    lines = []
    for key in sorted(crossings):
        slots, previous = [], -1
        for column, rows in crossings[key]:
            slots.append(Slot(column, column - previous - 1, releases[column], rows))
            previous = column
        variants = {row.tagged_variant for slot in slots for row in slot.rows}
        shared = variants.pop() if len(variants) == 1 else ""
        hashes = {row.probe_hash for slot in slots for row in slot.rows if row.verdict.is_answer}
        lines.append(GridLine(slots[-1].rows[0], shared, slots, len(releases) - previous - 1, len(hashes) > 1))
    return lines


def bands(releases: Sequence[MeasuredRelease], width: int) -> Iterator[Sequence[MeasuredRelease]]:
    return (releases[start : start + width] for start in range(0, len(releases), width))


def tags(row: Row, slot: Slot, line: GridLine) -> list[str]:
    """What the headers do not say of this cell."""
    found = [f"py {row.python}"] if row.python and len(slot.release.pythons) > 1 else []
    if row.variant and row.tagged_variant != line.variant:
        found.append(row.tagged_variant)
    if line.is_edited and row.verdict.is_answer:
        found.append(f"probe {row.probe_hash[:6]}")
    twins = [other for other in slot.rows if _look(other)[:-1] == _look(row)[:-1]]
    if (agreeing := sum(other.look is row.look for other in twins)) > 1 and row.applies:
        return [*found, f"{agreeing} agree"]
    if any(other.backend != row.backend for other in twins):
        found.append(row.backend)
    if any(other.machine != row.machine for other in twins):
        found.append(row.machine[:8])
    return found


def _look(row: Row) -> tuple[str, str, str, str]:
    return row.python, row.tagged_variant, row.probe_hash, row.look


def marks(release: MeasuredRelease) -> list[str]:
    return [word for word, applies in (("yanked", release.yanked), ("community", release.community)) if applies]


def header_text(release: MeasuredRelease) -> str:
    pythons = (f"{'now ' if release.python_changes else ''}py {python}" for python in release.pythons)
    return "\n".join([release.version or "as it is", *marks(release), *pythons])


def label_text(line: GridLine) -> str:
    device = "" if line.first.device == "cpu" else f" ({line.first.device})"
    return line.first.probe + device + (f"\n{line.variant}" if line.variant else "")


def cell_text(row: Row, slot: Slot, line: GridLine) -> str:
    if not row.applies:
        return "-"
    notes = [*["on purpose"] * row.is_control, *tags(row, slot, line)]
    return "\n".join(filter(None, (row.look, figure(row), *(f"({note})" for note in notes))))
