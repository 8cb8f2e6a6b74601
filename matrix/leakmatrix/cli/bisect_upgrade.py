"""`bisect --good OLD --bad NEW`"""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from leakmatrix.bisect.upgrade.investigation import Investigation
from leakmatrix.bisect.upgrade.outcome import UpgradeOutcome
from leakmatrix.bisect.upgrade.sentences import describe
from leakmatrix.cli import options
from leakmatrix.cli.measuring import local_executor, publish, write_bug_report
from leakmatrix.cli.output import print_json
from leakmatrix.plan.model import Request
from leakmatrix.plan.settings import with_project_settings
from leakmatrix.running.commands import command_for
from leakmatrix.running.display import display
from leakmatrix.running.executor import BackendName
from leakmatrix.running.runner import Runner
from leakmatrix.text import printable


def bisect_upgrade(
    question: dict[str, Any],
    good: Path,
    bad: Path,
    setup: tuple[BackendName, int | None],
    out: Path,
    markdown: Path | None,
    *,
    as_json: bool,
    resume: bool,
) -> int:
    """The exit status."""
    asked = Request(**question)
    # The project's list of Pythons is an axis of its matrix, not an old and a new one.
    request = replace(
        with_project_settings(asked, Path.cwd()), targets=(), pythons=asked.pythons, images=(), source=None
    )
    with display(None) as shown:
        investigation = Investigation(
            request, good, bad, out, local_executor(*setup)[0], Runner(out, shown, resume=resume)
        )
        outcome = investigation.run()
    publish(out)
    if as_json:
        print_json(outcome)
    else:
        click.echo(printable("\n".join(describe(outcome, str(good), str(bad)) + outcome.requirements)))
    if markdown:
        _report(markdown, investigation, outcome, good.name, bad.name)
    return options.NO_ANSWER_STATUS if outcome.status in ("no answer", "no fix") else 0


def _report(path: Path, investigation: Investigation, outcome: UpgradeOutcome, good: str, bad: str) -> None:
    cell, ends = outcome.cells[0], (investigation.old, investigation.new)
    pythons = ",".join(dict.fromkeys(end.source.recipe.python for end in ends if end.source.recipe))
    command = command_for(investigation.new, cell.environment).without("-r").without("--python")
    command = command.asking("bisect", (), ("--good", good), ("--bad", bad), ("--python", pythons))
    write_bug_report(path, cell, investigation.new, command, describe(outcome, good, bad), outcome.cells[1:2])
