"""Cells without their samples: small enough to keep a hundred thousand in memory."""

from collections.abc import Callable, Hashable, Iterable
from datetime import UTC, datetime
from sys import intern
from typing import NamedTuple, TypeVar

from msgspec import Struct, structs

from leakmatrix.agent.languages import JVM_SUFFIXES
from leakmatrix.catalogue.model import Device
from leakmatrix.plan.model import means_not_applicable, with_tag
from leakmatrix.results.builds import build_of_cell
from leakmatrix.results.model import Cell
from leakmatrix.samples import COUNTS, Counter
from leakmatrix.text import digest, file_name, one_line, sane, slug, web_link
from leakmatrix.verdict.model import Evidence, Place, Verdict

SENTENCE_LIMIT = 1000
ON_PURPOSE_ADVICE = "The probe leaks on purpose, as a control or to show a caller's mistake. No release would cure it."
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


class Record(Struct, frozen=True, gc=False):
    """A cell without its samples."""

    package: str
    version: str
    python: str
    probe: str
    device: Device
    variant: str
    verdict: Verdict
    bytes_per_step: float | None
    bytes_per_step_low: float | None
    bytes_per_step_high: float | None
    descriptors_per_step: float | None
    threads_per_step: float | None
    children_per_step: float | None
    floor_bytes_per_step: float | None
    plateau_bytes: float | None
    place: Place | None
    steps: int
    operation: str
    reason: str
    advice: str
    yanked: bool
    community: str
    backend: str
    machine: str
    date: str
    page: str
    build: str  # whose build of the release, such as "conda-forge"; empty if not known
    evidence: Evidence | None
    holder: str | None


class Identity(NamedTuple):
    package: str
    version: str
    python: str
    probe: str
    device: str
    variant: str


class Row(Record, frozen=True, gc=False):
    """A `Record`, and what only the pages need. Its text is printable and its numbers are finite."""

    order: str
    framework: str
    reported: str
    reported_link: str
    probe_hash: str
    summary: str
    on_purpose: bool  # the probe itself leaks
    is_python: bool  # for the JVM, Python only starts the probe
    own_build: bool  # the user brought it, so it says nothing certain of its makers' binary
    source_tag: str
    is_watch: bool
    applies: bool  # false where the probe declares that it is not for this release
    position: int  # of its cell, among those that were read

    @property
    def reason_and_advice(self) -> str:
        """A failure's reason is a phrase, with no full stop of its own."""
        return f"{self.reason.removesuffix('.')}. {self.advice}" if self.advice else self.reason

    @property
    def is_control(self) -> bool:
        """A leak that is the probe's own doing."""
        return self.on_purpose and self.verdict.keeps_growing

    @property
    def tagged_variant(self) -> str:
        return with_tag(self.variant, self.source_tag)

    @property
    def identity(self) -> Identity:
        return Identity(self.package, self.version, self.python, self.probe, self.device, self.variant)

    @property
    def release_name(self) -> str:
        return f"{self.package} {self.version}".strip() or "This environment"

    @property
    def anchor(self) -> str:
        return self.page.partition("#")[2]

    def record(self) -> Record:
        return Record(*structs.astuple(self)[: len(Record.__struct_fields__)])


def newest_rows(cells: Iterable[Cell]) -> list[Row]:
    """One row for each identity, machine and back end: the latest measurement."""
    newest: dict[str, Row] = {}
    for position, cell in enumerate(cells):
        row = _row(cell, position)
        rival = newest.setdefault(row.page, row)
        if rival is not row and _recency(row) >= _recency(rival):
            newest[row.page] = row
    return list(newest.values())


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _recency(row: Row) -> tuple[datetime, bool]:
    try:
        date = datetime.fromisoformat(row.date)
    except ValueError:
        date = datetime.min
    return date.replace(tzinfo=date.tzinfo or UTC), row.verdict.is_answer


def _name(text: str) -> str:
    return intern(one_line(text))


def _row(cell: Cell, position: int) -> Row:
    package, version, probe = _name(cell.package), _name(cell.version), _name(cell.probe)
    where = digest(
        *(cell.package, cell.version, cell.python, cell.probe, cell.device, cell.variant),
        *(cell.machine.id, cell.environment.backend),
        *filter(None, [cell.source_tag]),
    )
    counts = {growth.counter: sane(growth.per_step) for growth in cell.growing if growth.counter in COUNTS}
    low, high = cell.interval or (None, None)
    is_control = cell.probe_file.on_purpose and cell.verdict.keeps_growing
    return Row(
        package=package,
        version=version,
        python=_name(cell.python),
        probe=probe,
        device=cell.device,
        variant=_name(cell.variant),
        verdict=cell.verdict,
        bytes_per_step=sane(cell.bytes_per_step),
        bytes_per_step_low=sane(low),
        bytes_per_step_high=sane(high),
        descriptors_per_step=counts.get(Counter.DESCRIPTORS),
        threads_per_step=counts.get(Counter.THREADS),
        children_per_step=counts.get(Counter.CHILDREN),
        floor_bytes_per_step=sane(cell.floor_bytes_per_step),
        plateau_bytes=sane(cell.plateau_bytes),
        place=cell.place,
        steps=int(sane(cell.steps) or 0),
        operation="millisecond" if cell.samples.outside else _name(cell.probe_file.operation or f"step of {probe}"),
        reason=one_line(cell.reason, SENTENCE_LIMIT),
        advice=ON_PURPOSE_ADVICE if is_control else intern(one_line(cell.advice, SENTENCE_LIMIT)),
        yanked=cell.yanked,
        community=_name(cell.community),
        backend=_name(cell.environment.backend),
        machine=_name(cell.machine.id),
        date=one_line(cell.date, 40),
        page=f"releases/{file_name(package, version)}.html#{slug(probe)}-{where}",
        order=_name(cell.order),
        framework=_name(cell.framework),
        reported=intern(one_line(cell.reported, SENTENCE_LIMIT)),
        reported_link=web_link(cell.reported_link),
        probe_hash=_name(cell.probe_file.sha256),
        summary=_name(cell.probe_file.summary),
        on_purpose=cell.probe_file.on_purpose,
        # A cell that never ran has no runtime of its own, so its probe tells.
        is_python=cell.samples.runtime == "python" and not cell.probe_file.file.endswith(JVM_SUFFIXES),
        build=_name(build_of_cell(cell)),
        evidence=cell.evidence,
        holder=cell.holder and one_line(cell.holder, 400),
        own_build=cell.own_build,
        source_tag=_name(cell.source_tag),
        is_watch=cell.samples.outside,
        applies=not (cell.verdict is Verdict.UNAVAILABLE and means_not_applicable(cell.reason, cell.probe)),
        position=position,
    )
