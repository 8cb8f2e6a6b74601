import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leakmatrix.cli import options
from leakmatrix.cli.workload_options import WorkloadCommand, workload
from leakmatrix.errors import UsageError

if TYPE_CHECKING:
    from leakmatrix.bisect.bisection import Bisection
    from leakmatrix.bisect.outcome import Outcome
    from leakmatrix.running.executor import BackendName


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
@options.measuring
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
    if good and bad and not (target or question["pin_file"] or question["source"]):
        from leakmatrix.cli.bisect_upgrade import bisect_upgrade

        sys.exit(
            bisect_upgrade(
                question | {"probes": (probe,)},
                good,
                Path(bad),
                (backend, memory),
                out,
                markdown,
                as_json=as_json,
                resume=resume,
            )
        )
    if good or not target:
        raise UsageError(
            "bisect takes either a TARGET, or --good FILE with --bad FILE",
            "Write `bisect 'ujson>=5'`, or `bisect --good old.txt --bad new.txt` with no -r or --source.",
        )

    from leakmatrix.bisect.bisection import Bisection
    from leakmatrix.bisect.sentences import describe
    from leakmatrix.cli.measuring import local_executor, publish
    from leakmatrix.cli.output import print_json
    from leakmatrix.plan.model import Request
    from leakmatrix.plan.settings import with_project_settings
    from leakmatrix.running.display import display
    from leakmatrix.running.runner import Runner
    from leakmatrix.text import printable

    request = with_project_settings(Request(targets=(target,), probes=(probe,), **question), Path.cwd())
    with display(None) as shown:
        bisection = Bisection(request, local_executor(backend, memory)[0], Runner(out, shown, resume=resume))
        outcome = bisection.run(bad, limit)
    publish(out)
    sentences = describe(outcome)
    if as_json:
        print_json(outcome)
    else:
        click.echo(printable("\n".join(sentences + outcome.requirements)))
    if markdown:
        _write_report(markdown, bisection, outcome, sentences, target)
    if not any(cell.verdict.is_answer for cell in outcome.cells):
        sys.exit(options.NO_ANSWER_STATUS)


def _write_report(path: Path, bisection: "Bisection", outcome: "Outcome", sentences: list[str], target: str) -> None:
    from leakmatrix.cli.measuring import write_bug_report
    from leakmatrix.running.commands import command_for

    last_bad = outcome.ranges[-1].last_bad if outcome.ranges else outcome.cells[-1].version
    explained = [cell for cell in outcome.cells if cell.explanation]
    cell = explained[-1] if explained else next(cell for cell in outcome.cells if cell.version == last_bad)
    planned = bisection.planned(cell)
    seen = [("--bad", last_bad)] if outcome.ranges else []
    command = command_for(planned, cell.environment).asking("bisect", (target,), *seen)
    if len({each.python for each in outcome.cells if each.python}) > 1:
        command = command.without("--python")
    others = [each for each in outcome.cells if each is not cell]
    write_bug_report(path, cell, planned, command, sentences, others)
