"""The complaints that the catalogue sets out to answer, answered from the cells."""

from dataclasses import dataclass
from functools import cache

import msgspec

from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.rows import Row
from leakmatrix.analysis.statements import Statement, leak_statements, other_statements
from leakmatrix.catalogue.frameworks import COMPLAINTS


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
    statements: list[Statement]  # of the same probes, on every release
    reported: list[str]  # what upstream said of this release, and of those after it

    @property
    def is_measured(self) -> bool:
        return any(row.verdict.is_answer and not row.own_build for row in self.rows)

    @property
    def obstacle(self) -> str:
        """Why these results do not settle it. Empty if they do."""
        if self.is_measured or not (self.complaint.unmeasured or self.complaint.version):
            return ""
        return self.complaint.unmeasured or f"These results have no measurement of it on {self.complaint.version}."


@cache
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
    statements = [
        statement
        for history in overview.histories
        if history.points[0].row.probe in complaint.probes and history.points[0].row.framework == concerned[0].framework
        for statement in (*leak_statements(history), *other_statements(history, lambda _: True))
    ]
    rows = [row for row in of_release if row.probe in complaint.probes and row.applies] if complaint.version else []
    if complaint.unmeasured:  # which already says why the others have no answer
        rows = [row for row in rows if row.verdict.is_answer] or rows[:1]
    elsewhere = [one for one in statements if not rows or len(one.releases) > 1 or one.row not in rows]
    since = ours[ours.index(of_release[0]) :] if of_release and complaint.probes else []
    reported = {row.reported: row for row in since if row.reported and row.probe in complaint.probes}
    said = [text if row in of_release else f"Of {row.version}: {text}" for text, row in reported.items()]
    return Answer(complaint, rows, elsewhere, said)
