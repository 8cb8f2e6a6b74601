import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leakmatrix.cli import options
from leakmatrix.cli.workload_options import WorkloadCommand, workload
from leakmatrix.errors import UsageError

if TYPE_CHECKING:
    from leakmatrix.bisect.outcome import Outcome
    from leakmatrix.bisect.releases import ReleaseSearch
    from leakmatrix.bisect.upgrade import Upgrade
    from leakmatrix.plan.cells import PlannedCell
    from leakmatrix.results.cell import Cell
    from leakmatrix.running.commands import Command
    from leakmatrix.running.executor import BackendName

    Subject = tuple[Cell, PlannedCell, Command]  # of a bug report


@click.command("bisect", cls=WorkloadCommand, short_help="Find the release or upgrade that brought a leak.")
@click.argument("target", required=False)
@click.option("--probe", required=True, metavar="NAME|FILE", help=options.PROBE_HELP)
@click.option(
    "--good", type=click.Path(path_type=Path), metavar="FILE", help="A requirements or lock file from before the leak."
)
@click.option("--bad", metavar="VERSION|FILE", help="A release where you saw the leak or, with --good, the file.")
@click.option(
    "--limit", type=click.IntRange(min=1), default=24, show_default=True, help="Releases to try while all behave alike."
)
@options.prereleases
@options.installing
@workload
@options.measuring_new
@options.out()
@options.markdown
@options.resume
def command(
    target: str | None,
    probe: str,
    good: Path | None,
    bad: str | None,
    limit: int,
    backend: "BackendName",
    memory: int | None,
    as_json: bool,
    out: Path,
    markdown: Path | None,
    resume: bool,
    **question: Any,
) -> None:
    """Search the releases of TARGET, such as 'ujson>=5', for where a leak came and where it went.

    With --good OLD --bad NEW and no TARGET, find which change between two requirements or lock files brought the
    leak. There, --python OLD,NEW gives each file its own Python.

    The last lines are to paste into a requirements file. The exit status is 125 if the search found no answer.
    """
    from msgspec.structs import replace

    from leakmatrix.bisect.measurer import Measurer
    from leakmatrix.bisect.releases import ReleaseSearch
    from leakmatrix.bisect.upgrade import Upgrade
    from leakmatrix.bisect.wording import describe_releases, describe_upgrade
    from leakmatrix.cli.measuring import local_executor, publish, write_bug_report
    from leakmatrix.cli.output import print_json
    from leakmatrix.plan.cells import Request
    from leakmatrix.plan.settings import with_project_settings
    from leakmatrix.results import store
    from leakmatrix.running.display import display, say
    from leakmatrix.running.runner import Runner
    from leakmatrix.text import printable

    asked = Request(targets=(target,) if target else (), probes=(probe,), **question)
    request = with_project_settings(asked, Path.cwd())
    with display(None) as shown:
        measurer = Measurer(local_executor(backend, memory)[0], Runner(out, shown, resume=resume))
        if target and not good:
            search = ReleaseSearch(request, measurer)
            outcome = search.run(bad, limit, store.read_all(out.glob("cells"), say))
            sentences, subject = describe_releases(outcome), _release_to_report(search, outcome, target)
        elif good and bad and not (target or asked.pin_file or asked.source):
            # The project's list of Pythons is an axis of its matrix, not an old and a new one.
            request = replace(request, targets=(), pythons=asked.pythons, images=(), source=None)
            upgrade = Upgrade(request, good, Path(bad), out, measurer)
            outcome = upgrade.run()
            names = os.path.relpath(good), os.path.relpath(bad)
            sentences, subject = describe_upgrade(outcome, *names), _file_to_report(upgrade, outcome, *names)
        else:
            raise UsageError(
                "bisect takes either a TARGET, or --good FILE with --bad FILE",
                "Write `bisect 'ujson>=5'`, or `bisect --good old.txt --bad new.txt` with no -r or --source.",
            )
    publish(out)
    if as_json:
        print_json(outcome)
    else:
        click.echo(printable("\n".join(sentences + outcome.requirements)))
    if markdown:
        others = outcome.cells if target else outcome.cells[:2]
        write_bug_report(markdown, *subject, sentences, [cell for cell in others if cell is not subject[0]])
    if outcome.status in ("no answer", "no fix"):
        sys.exit(options.NO_ANSWER_STATUS)


def _release_to_report(search: "ReleaseSearch", outcome: "Outcome", target: str) -> "Subject":
    from leakmatrix.running.commands import command_for

    last_bad = outcome.ranges[-1].last_bad if outcome.ranges else outcome.cells[-1].version
    explained = [cell for cell in outcome.cells if cell.explanation]
    cell = explained[-1] if explained else next(cell for cell in outcome.cells if cell.version == last_bad)
    planned = search.planned(cell)
    seen = [("--bad", last_bad)] if outcome.ranges else []
    command = command_for(planned, cell.environment).asking("bisect", (target,), *seen)
    has_several_pythons = len({each.python for each in outcome.cells if each.python}) > 1
    return cell, planned, command.without("--python") if has_several_pythons else command


def _file_to_report(upgrade: "Upgrade", outcome: "Outcome", good: str, bad: str) -> "Subject":
    from leakmatrix.running.commands import command_for

    cell, ends = outcome.cells[0], (upgrade.old, upgrade.new)
    pythons = ",".join(dict.fromkeys(end.source.recipe.python for end in ends if end.source.recipe))
    command = command_for(upgrade.new, cell.environment).without("-r").without("--python")
    return cell, upgrade.new, command.asking("bisect", (), ("--good", good), ("--bad", bad), ("--python", pythons))
