"""The complaints that the catalogue sets out to answer, answered from the cells."""

from dataclasses import dataclass

import msgspec

from leakmatrix.analysis.findings import Finding, leak_findings, other_findings
from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.rows import Row
from leakmatrix.catalogue.frameworks import COMPLAINTS
from leakmatrix.verdict.model import Verdict


class Complaint(msgspec.Struct, frozen=True, kw_only=True):
    saw: str
    package: str
    version: str = ""
    probes: tuple[str, ...] = ()
    unmeasured: str = ""  # why the complaint cannot be measured just as it was met
    link: str = ""


@dataclass(frozen=True)
class Answer:
    complaint: Complaint
    rows: list[Row]  # of the release complained of
    findings: list[Finding]  # of the same probes, on every release

    @property
    def is_measured(self) -> bool:
        return any(row.verdict.is_answer and not row.own_build for row in self.rows)


def complaints() -> list[Complaint]:
    return msgspec.toml.decode(COMPLAINTS.read_bytes(), type=dict[str, list[Complaint]])["complaint"]


def answers_in(overview: Overview) -> list[Answer]:
    if not any(row.framework for row in overview.rows):
        return []
    answers = (_answer(complaint, overview) for complaint in complaints())
    return [answer for answer in answers if answer]


def _answer(complaint: Complaint, overview: Overview) -> Answer | None:
    """None unless a cell of the catalogue concerns it. One without probes is concerned by any cell of its release."""
    ours = [row for row in overview.rows if row.package == complaint.package and row.framework]
    of_release = [row for row in ours if complaint.version in ("", row.version, row.order)]
    concerned = [row for row in ours if row.probe in complaint.probes] if complaint.probes else of_release
    if not concerned:
        return None
    findings = [
        finding
        for history in overview.histories
        if history.points[0].row.probe in complaint.probes and history.points[0].row.framework == concerned[0].framework
        for finding in (*leak_findings(history), *other_findings(history, [one for one in Verdict if one.is_leak_free]))
    ]
    rows = [row for row in of_release if row.probe in complaint.probes and row.applies] if complaint.version else []
    if complaint.unmeasured:  # which already says why the others have no answer
        rows = [row for row in rows if row.verdict.is_answer] or rows[:1]
    elsewhere = [one for one in findings if not rows or len(one.releases) > 1 or one.row not in rows]
    return Answer(complaint, rows, elsewhere)
