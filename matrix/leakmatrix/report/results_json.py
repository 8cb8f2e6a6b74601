"""results.json, whose schema is published."""

from typing import Literal

import msgspec
from msgspec import Struct

from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.rows import Record
from leakmatrix.analysis.statements import Statement
from leakmatrix.catalogue.specs import Device
from leakmatrix.results.cell import Cell


class KnownLeak(Struct, frozen=True, kw_only=True):
    """Measured releases that leak, with no leak-free one between them. An open end is null."""

    package: str
    probe: str
    device: Device
    variant: str
    last_clean: str | None
    first_bad: str
    last_bad: str
    first_fixed: str | None
    sentence: str
    proved: bool  # on at least one of these releases


class Report(Struct, frozen=True, kw_only=True):
    """What `leakmatrix report` writes to results.json."""

    leakmatrix_report: Literal[1]
    leaks: list[KnownLeak]
    disagreements: list[str]
    cells: list[Record]


def report_json(overview: Overview) -> bytes:
    report = Report(
        leakmatrix_report=1,
        leaks=[_known_leak(statement) for statement in overview.leaks],
        disagreements=[sentence for sentence, _ in overview.disagreements],
        cells=[row.record() for row in overview.rows],
    )
    return msgspec.json.encode(report) + b"\n"


def schemas() -> dict[str, bytes]:
    """By the names that they have under docs/."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": msgspec.json.format(msgspec.json.encode(dialect | msgspec.json.schema(model))) + b"\n"
        for name, model in (("cell", Cell), ("report", Report))
    }


def _known_leak(statement: Statement) -> KnownLeak:
    row, span = statement.row, statement.span
    assert span
    return KnownLeak(
        package=row.package,
        probe=row.probe,
        device=row.device,
        variant=row.variant,
        last_clean=span.last_clean.release.version if span.last_clean else None,
        first_bad=span.first_bad.release.version,
        last_bad=span.last_bad.release.version,
        first_fixed=span.first_fixed.release.version if span.first_fixed else None,
        sentence=statement.sentence,
        proved=row.proved,
    )
