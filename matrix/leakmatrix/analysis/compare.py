"""What changed between two sets of results."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from leakmatrix.analysis.history import gravest, rules_out
from leakmatrix.analysis.rates import losing, outcome, rate_differs
from leakmatrix.analysis.releases import VersionKey, releases_of, version_key
from leakmatrix.analysis.rows import Identity, Row, grouped, newest_rows
from leakmatrix.analysis.statements import title
from leakmatrix.results.cell import Cell
from leakmatrix.text import plural


@dataclass(frozen=True)
class Change:
    old: Row | None
    new: Row | None

    @property
    def sentence(self) -> str:
        if self.new is None:
            assert self.old
            return f"{title(self.old)}: was {outcome(self.old)}, now missing"
        now = losing([self.new]) if self.new.verdict.keeps_growing else outcome(self.new)
        if self.new.is_kept_by_workload:
            now += f", kept by the workload in {self.new.holder or 'an object'}"
        if not self.new.verdict.is_answer:
            now += f" ({self.new.reason})"
        if self.old is None:
            return f"{title(self.new)}: {now}; not measured before"
        where = "" if self.old.identity == self.new.identity else f" on {title(self.old)}"
        edited = "" if self.old.probe_hash == self.new.probe_hash else "; the probe was edited"
        is_unproven = (
            self.old.verdict.keeps_growing and self.new.verdict.is_leak_free and not rules_out(self.new, self.old)
        )
        edited = edited or "; a leak that small would not have shown" * is_unproven
        return f"{title(self.new)}: {now}; was {outcome(self.old)}{where}{edited}"


@dataclass
class Comparison:
    new_leaks: list[Change] = field(default_factory=list)
    fixes: list[Change] = field(default_factory=list)
    changed_rates: list[Change] = field(default_factory=list)
    inherited_leaks: list[Change] = field(default_factory=list)
    lost_answers: list[Change] = field(default_factory=list)
    compared: int = 0  # cells that have an answer on both sides

    @property
    def changes(self) -> dict[str, list[Change]]:
        return {kind: changes for kind, changes in vars(self).items() if isinstance(changes, list)}

    @property
    def blindness(self) -> str:
        """Why the lack of a new leak proves nothing. Empty if it does."""
        if self.lost_answers:
            return f"{plural(len(self.lost_answers), 'cell')} lost an answer, so a new leak could have gone unseen."
        if not self.compared:
            return "Nothing could be compared: no package, probe and device has an answer in both results."
        return ""

    def add(self, old: Row | None, new: Row) -> None:
        change = Change(old, new)
        self.compared += bool(old and old.verdict.is_answer and new.verdict.is_answer)
        leaked = old is not None and old.verdict.keeps_growing
        if not new.verdict.is_answer:
            if old and old.verdict.is_answer:
                self.lost_answers.append(change)
        elif not new.verdict.keeps_growing:
            if old and leaked:
                (self.fixes if rules_out(new, old) else self.lost_answers).append(change)
        elif old is None or not leaked:
            self.new_leaks.append(change)
        elif old.probe_hash == new.probe_hash and rate_differs(old, new):
            self.changed_rates.append(change)
        elif old.identity != new.identity:
            self.inherited_leaks.append(change)


def compare(old_cells: Iterable[Cell], new_cells: Iterable[Cell]) -> Comparison:
    """A cell is held against itself in the old results or, if it is not there, against the release before it."""
    old, new = dict(_by_identity(old_cells)), dict(_by_identity(new_cells))
    histories = grouped((row for row in old.values() if row.verdict.is_answer and not row.is_watch), _question)
    comparison = Comparison()
    accounted_for = set(new)
    for identity, row in new.items():
        before = old.get(identity) or _predecessor(row, histories.get(_question(row), []))
        comparison.add(before, row)
        if before:
            accounted_for.add(before.identity)
    # A new release is measured without the older ones, which are then not missing.
    moved_on = {_question(row) for identity, row in new.items() if identity not in old and _is_newest(row, histories)}
    comparison.lost_answers += [
        Change(row, None)
        for identity, row in old.items()
        if identity not in accounted_for and row.verdict.is_answer and _question(row) not in moved_on
    ]
    return comparison


def _by_identity(cells: Iterable[Cell]) -> Iterator[tuple[Identity, Row]]:
    """Oldest release first. Where machines disagree, a leak on any of them counts."""
    for release in releases_of(newest_rows(cells)):
        for identity, rows in grouped(release.rows, lambda row: row.identity).items():
            yield identity, gravest(rows)


def _question(row: Row) -> tuple[str, str, str]:
    return row.package, row.probe, row.device


def _age(row: Row) -> VersionKey:
    return version_key(row.version, row.order)


def _is_newest(row: Row, histories: Mapping[tuple[str, str, str], list[Row]]) -> bool:
    return all(_age(old) <= _age(row) for old in histories.get(_question(row), [])[-1:])


def _predecessor(row: Row, history: list[Row]) -> Row | None:
    end = bisect_right(history, _age(row), key=_age)
    if not end:
        return None
    start = end - 1
    while start and history[start - 1].version == history[end - 1].version:
        start -= 1
    # Among equals the leak-free one, so that a doubt is reported as a new leak.
    return min(
        history[start:end],
        key=lambda old: (old.python != row.python, old.variant != row.variant, old.verdict.keeps_growing),
    )
