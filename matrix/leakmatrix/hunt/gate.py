"""`hunt --base`: which leaks a change brought, and whether a pin or its own code is to blame."""

import os
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass, field
from dataclasses import replace as changed
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from leakmatrix.analysis.rates import rate_differs
from leakmatrix.analysis.rows import Record, newest_rows
from leakmatrix.bisect.measurer import Measurer
from leakmatrix.bisect.outcome import CulpritPin
from leakmatrix.bisect.upgrade import Upgrade
from leakmatrix.bisect.wording import describe_upgrade
from leakmatrix.errors import BuildFailed, LeakmatrixError, Unavailable
from leakmatrix.files import write_atomically
from leakmatrix.hunt.commands import NextCommands
from leakmatrix.hunt.hunter import Hunter, Suspect
from leakmatrix.hunt.screening import Screened
from leakmatrix.hunt.sides import Side
from leakmatrix.hunt.suites import is_path
from leakmatrix.hunt.windows import FLAT_BYTES
from leakmatrix.plan.cells import PlannedCell
from leakmatrix.results.cell import Cell
from leakmatrix.running.display import say
from leakmatrix.text import digest, plural

# The answer is known after the first. One bad pin can make every test leak, and each costs a search.
MOST_NEW_LEAKS = 3
SAME_RATE = 0.02
Kind = Literal["new", "inherited", "undecided"]


@dataclass
class Comparison:
    """A suspect that keeps growing or has no answer, beside the same test on the base."""

    kind: Kind
    new: Cell
    old: Cell | None  # None if the base has no such test, or was not asked
    is_slow: bool = False
    blame: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)


class Gate:
    def __init__(self, head: Hunter, base_side: Side, head_side: Side, commands: NextCommands) -> None:
        self.head, self._base_side, self._head_side, self._commands = head, base_side, head_side, commands
        self._measurer = Measurer(head.executor, head.runner())
        options = changed(head.options, fresh=True)
        self._base = Hunter([base_side.planned], options, head.executor, head.executors, head.out, head.display)
        self._on_base: dict[str, Suspect] = {}  # by the test's name; these need not be suspects there
        self._base_problem = ""
        self.comparisons: list[Comparison] = []
        self.culprits: list[CulpritPin] = []
        self.unjudged_but_old = self._unjudged_looks = 0

    def of_kind(self, kind: Kind) -> list[Comparison]:
        return [each for each in self.comparisons if each.kind == kind]

    @property
    def blindness(self) -> str:
        if undecided := self.of_kind("undecided"):
            return self._base_problem or f"{plural(len(undecided), 'suspect')} could not be compared with the base."
        if unknown := len(self.head.unjudged) - self.unjudged_but_old:
            return f"{plural(unknown, 'suspect')} that grew less on the base went unjudged. Raise --limit."
        if self._unjudged_looks:
            unlike = f"{plural(self._unjudged_looks, 'suspect')} unlike any that was judged"
            return f"A cache that lost its limit could hide in {unlike}. Raise --limit."
        return self.head.blindness

    def document(self) -> dict[str, object]:
        """Its part of the JSON, in the forms that `compare` and `bisect` print."""

        def pairs(kind: Kind) -> list[dict[str, Record | None]]:
            return [{"old": _record(each.old), "new": _record(each.new)} for each in self.of_kind(kind)]

        leaks = {"new_leaks": pairs("new"), "inherited_leaks": pairs("inherited"), "undecided": pairs("undecided")}
        return {**leaks, "culprits": self.culprits}

    def run(self, suites: Sequence[str]) -> None:
        head = self.head
        head.list_files(suites)
        head.screen()
        if suspects := head.suspects():
            self._screen_the_base(suites, suspects)
        old = [each for each in suspects if self._grew_on_the_base(each)]
        # A cache that has lost its limit fills as it did before, so one of each look is judged even of those.
        looks = head.within_limit(old, 1)
        examples, self._unjudged_looks = looks[: head.options.limit], len(looks[head.options.limit :])
        others = head.within_limit(each for each in suspects if not self._grew_on_the_base(each))
        waiting = [*sorted(others, key=lambda each: (each.screened.seconds, -each.screened.rate)), *examples]
        judged: set[str] = set()
        while waiting and len(self.of_kind("new")) < MOST_NEW_LEAKS:
            turn, waiting = waiting[: len(head.executors)], waiting[len(head.executors) :]
            for suspect, cell in zip(turn, head.judge(turn, self._measurer.runner), strict=True):
                judged.add(suspect.id)
                self._compare(suspect, cell)
        head.unjudged = {each.id: head.unjudged.get(each.id, "") for each in suspects if each.id not in judged}
        self.unjudged_but_old = sum(each.id not in judged for each in old)
        for each in self.of_kind("new"):
            try:
                self._blame(each, head.planned[head.cells.index(each.new)])
            except LeakmatrixError as error:  # the leak is new all the same
                each.blame = [f"Its cause could not be searched for: {error}"]
        head.finish()

    def _screen_the_base(self, suites: Sequence[str], suspects: Sequence[Suspect]) -> None:
        """The base's own tests, run from its own folder."""
        base = self._base
        relative = [os.path.relpath(os.path.expanduser(text.partition("::")[0])) for text in suites]
        names = [each.screened.name for each in suspects]
        with chdir(self._base_side.folder):
            try:
                if present := list(filter(is_path, relative)):
                    base.list_files(present)
            except (Unavailable, BuildFailed) as error:
                self._base_problem = f"the base cannot be run: {error}."
                say(f"The base cannot be run: {error}")
                return
            base.screen_only(dict.fromkeys(base.suites, names))
            results = {each.name: (suite, each) for suite in base.suites for each in suite.results}
            for suspect in suspects:
                name = suspect.screened.name
                if found := results.get(name) or results.get((name[0], "")):  # a file that it cannot read may have it
                    self._on_base[suspect.probe.name] = Suspect(*found, found[0].probe(*name))
            if base.failures:
                self._base_problem = f"{base.failures[0].probe} cannot be run on the base."
            base.finish()

    def _grew_on_the_base(self, suspect: Suspect) -> bool:
        old = self._on_base.get(suspect.probe.name)
        return old is not None and _grows_no_faster(suspect.screened, old.screened)

    def _compare(self, suspect: Suspect, new: Cell) -> None:
        on_base = self._on_base.get(suspect.probe.name)
        if new.verdict.is_leak_free or (not new.verdict.is_answer and self._grew_on_the_base(suspect)):
            return
        if not (on_base and new.verdict.is_answer):
            is_new = new.verdict.is_answer and not self._base_problem
            self.comparisons.append(Comparison("new" if is_new else "undecided", new, None))
            return
        planned = replace(self._base_side.planned, probe=on_base.probe)
        with chdir(self._base_side.folder):
            old = self._measurer.cell(planned)
            if on_base.screened.kind != "flat":  # which rules out a smaller leak than a slow test's cell can
                old = self._measurer.against(planned, old, new)
        self.comparisons.append(Comparison(kind_of(new, old), new, old, is_slow=bool(suspect.screened.seconds)))

    def _blame(self, leak: Comparison, planned: PlannedCell) -> None:
        """The change's code is measured with the base's pins, and then with mixes of the two."""
        base, head = self._base_side, self._head_side
        leak.commands = list(self._commands.after(leak.new, planned))
        if (base.requirements, base.python) == (head.requirements, head.python):
            leak.blame = ["No pin changed, so it came with the change's own code."]
            return
        if leak.is_slow and self.culprits:
            leak.blame = ["It is slow, so its pins were not searched too."]
            return
        old_findings = leak.old.findings if leak.old else ()
        known = [each.holder for each in old_findings if each.verdict.keeps_growing and each.holder]
        handling = replace(planned.probe.handling, allow=tuple(dict.fromkeys((*planned.probe.handling.allow, *known))))
        good, pythons = self._base_pins(), tuple(dict.fromkeys((base.python, head.python)))
        test = f"{planned.probe.path}::{planned.probe.test}"
        request = replace(head.request, pin_file=None, probes=(test,), pythons=pythons, handling=handling)
        bad = head.pins.file.path
        outcome = Upgrade(request, good, bad, self.head.out, self._measurer).run()
        self.culprits += [each for each in outcome.culprits if each not in self.culprits]
        # The search sets aside the project's own holders that grow with either set of pins.
        grows_with_both = outcome.status == "good leaks" or (outcome.allowed and outcome.status == "bad does not leak")
        if not grows_with_both:
            leak.blame = describe_upgrade(outcome, "The base's lock", str(bad))
            planned = replace(planned, probe=replace(planned.probe, handling=handling))
            leak.commands.append(self._commands.between(good, pythons, leak.new, planned))
        elif leak.old and outcome.status == "good leaks" and kind_of(outcome.cells[1], leak.old) == "inherited":
            leak.blame = ["It came with the changed pins. The old leak in the same test hides which one."]
        else:
            leak.blame = ["It grows with the base's pins too, so it came with the change's own code."]

    def _base_pins(self) -> Path:
        """In a file that outlasts the base's checkout, so that the printed command can name it."""
        if self._base_side.folder == self._head_side.folder:
            return self._base_side.pins.file.path
        text = "".join(f"{line}\n" for line in self._base_side.requirements)
        path = self.head.out / "pins" / f"base-{digest(text)}.txt"
        write_atomically(path, text.encode())
        return path


def _record(cell: Cell | None) -> Record | None:
    return newest_rows([cell])[0].record() if cell else None


def _grows_no_faster(new: Screened, old: Screened) -> bool:
    is_no_larger = new.rate <= old.rate + max(FLAT_BYTES, SAME_RATE * old.rate)
    return old.kind == "suspect" and is_no_larger and new.handles <= old.handles


def kind_of(new: Cell, old: Cell) -> Kind:
    """Of a cell that keeps growing. An old leak excuses neither a second one beside it, nor its own speeding up."""
    if not old.verdict.keeps_growing:
        return "new" if old.verdict.is_answer else "undecided"
    (now,), (before,) = newest_rows([new]), newest_rows([old])
    rates = ("bytes_per_step", "descriptors_per_step", "threads_per_step", "children_per_step")
    is_faster = rate_differs(now, before) and any(
        (getattr(now, each) or 0) > (getattr(before, each) or 0) for each in rates
    )
    is_elsewhere = "trend" not in _causes(old) and _causes(new) - _causes(old) - {"trend"}
    return "new" if is_faster or is_elsewhere else "inherited"


def _causes(cell: Cell) -> set[str | None]:
    return {each.holder or each.evidence for each in cell.findings if each.verdict.keeps_growing}
