"""Cells without their samples: small enough to keep a hundred thousand in memory."""

from collections.abc import Callable, Hashable, Iterable
from datetime import UTC, datetime
from sys import intern
from typing import NamedTuple, TypeVar

from msgspec import Struct, structs

from leakmatrix.agent.languages import JVM_SUFFIXES
from leakmatrix.catalogue.frameworks import find_package
from leakmatrix.catalogue.rules import specifier
from leakmatrix.catalogue.specs import Device
from leakmatrix.plan.cells import means_not_applicable, with_tag
from leakmatrix.results.cell import Cell, build_of_cell
from leakmatrix.samples import COUNTS, Counter
from leakmatrix.text import digest, file_name, one_line, sane, slug, web_link
from leakmatrix.verdict.judgement import Evidence, Finding, Place, Verdict

SENTENCE_LIMIT, PATH_LIMIT, MOST_FINDINGS, MOST_TYPES = 1000, 400, 20, 5
WORKLOAD = "workload"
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
    proved: bool  # a `leak` with evidence; older results also say `leak` of a trend
    findings: tuple[Finding, ...]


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
    method: int
    summary: str
    on_purpose: bool  # the probe itself leaks
    is_python: bool  # for the JVM, Python only starts the probe
    own_build: bool  # the user brought it, so it says nothing certain of its makers' binary
    source_tag: str
    is_watch: bool
    is_by_time: bool  # a step is a millisecond
    applies: bool  # false where the probe declares that it is not for this release
    tries_the_operation: bool  # false where the release refuses what the probe asks, so a flat run says nothing
    look: Verdict  # how it is worded and drawn: `growing` for a `leak` that is not proved
    types: tuple[str, ...]  # the Python types that it gains, most numerous first
    predates_loop: bool  # `retained` memory that the allocator held before the first step
    is_profiled: bool  # its cell has stacks or lines from `explain`
    command: str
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
    def is_kept_by_workload(self) -> bool:
        keepers = {each.kept_by for each in self.findings if each.verdict.keeps_growing}
        return self.evidence == "held" and keepers == {WORKLOAD}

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


def _printable(finding: Finding) -> Finding:
    plateau = sane(finding.plateau_bytes)
    return structs.replace(
        finding,
        reason=one_line(finding.reason, SENTENCE_LIMIT),
        holder=finding.holder and one_line(finding.holder, PATH_LIMIT),
        bytes_per_step=sane(finding.bytes_per_step),
        bytes_per_hour=sane(finding.bytes_per_hour),
        plateau_bytes=None if plateau is None else int(plateau),
        types=tuple(map(_name, finding.types[:MOST_TYPES])),
        kept_by=finding.kept_by and _name(finding.kept_by),
        line=finding.line and one_line(finding.line, PATH_LIMIT),
    )


def _only_fails(package: str, version: str, probe: str) -> bool:
    failing = find_package(package).table.fails.get(probe)
    return failing is not None and specifier(failing).contains(version)


def _lost_types(cell: Cell) -> tuple[str, ...]:
    """Cells from before `findings` have them in their scans, among strays that do not come with each step."""
    if cell.evidence != "lost" or not cell.samples.traces or not (scans := cell.samples.traces[0].scans):
        return ()
    last, first = scans[-1], max((scan.step for scan in scans if scan.is_first), default=0)
    steady = (name for name, count in last.types.items() if count >= (last.step - first) / 2)
    return tuple(map(_name, sorted(steady, key=lambda name: -last.types[name])[:MOST_TYPES]))


def predates_loop(cell: Cell) -> bool:
    held = cell.samples.traces[0].counters.get(Counter.HELD) if cell.samples.traces and cell.place == "host" else None
    return bool(held and 2 * (held[-1] - held[0]) < (cell.plateau_bytes or 0))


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
    proved = cell.verdict is Verdict.LEAK and cell.evidence in ("lost", "held")
    findings = tuple(map(_printable, cell.findings[:MOST_FINDINGS]))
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
        operation="millisecond" if cell.samples.is_by_time else _name(cell.probe_file.operation or f"step of {probe}"),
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
        method=cell.samples.method,
        summary=_name(cell.probe_file.summary),
        on_purpose=cell.probe_file.on_purpose,
        # A cell that never ran has no runtime of its own, so its probe tells.
        is_python=cell.samples.runtime == "python" and not cell.probe_file.file.endswith(JVM_SUFFIXES),
        build=_name(build_of_cell(cell)),
        evidence=cell.evidence,
        holder=cell.holder and one_line(cell.holder, PATH_LIMIT),
        proved=proved,
        findings=findings,
        tries_the_operation=cell.verdict.keeps_growing or not _only_fails(package, cell.order or version, probe),
        look=Verdict.GROWING if cell.verdict.keeps_growing and not proved else cell.verdict,
        types=next((each.types for each in findings if each.evidence == cell.evidence), ()) or _lost_types(cell),
        predates_loop=cell.verdict is Verdict.RETAINED and predates_loop(cell),
        is_profiled=bool(cell.explanation and (cell.explanation.stacks or cell.explanation.lines)),
        command=cell.command,
        own_build=cell.own_build,
        source_tag=_name(cell.source_tag),
        is_watch=cell.samples.outside,
        is_by_time=cell.samples.is_by_time,
        applies=not (cell.verdict is Verdict.UNAVAILABLE and means_not_applicable(cell.reason, cell.probe)),
        position=position,
    )
