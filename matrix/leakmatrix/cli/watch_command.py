import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from leakmatrix.cli import options, workload_options
from leakmatrix.errors import UsageError

if TYPE_CHECKING:
    from leakmatrix.results.cell import Cell

PLOT_WIDTH = 60
MOST_LEAKS = 2  # published ones, for each finding


@click.command(
    "watch", short_help="Name what grows in a running program.", context_settings={"allow_interspersed_args": False}
)
@click.argument("program", nargs=-1, metavar="[-- COMMAND...]")
@click.option("--pid", type=click.IntRange(min=1), help="Watch this process, and leave it running.")
@click.option("--container", metavar="NAME", help="Watch this Docker container, and leave it running.")
@click.option(
    "--limit",
    callback=options.parse_size,
    metavar="SIZE",
    help="Say when its memory will reach this, such as 8G. The default is its container's limit.",
)
@workload_options.allow
@options.budget
@options.as_json
@options.out(default=None)
def command(
    program: tuple[str, ...],
    pid: int | None,
    container: str | None,
    limit: int | None,
    allow: tuple[str, ...],
    budget: float | None,
    as_json: bool,
    out: Path | None,
) -> None:
    """Say whether a running program leaks, and name the cause. It is only read: not paused, and not changed.

    A COMMAND is started, and ended afterwards. Ctrl-C gives the answer so far. The exit status is as for check.
    """
    import msgspec

    from leakmatrix import units
    from leakmatrix.catalogue.specs import Handling
    from leakmatrix.cli.output import exit_status, print_json, print_judgement
    from leakmatrix.measure.watcher import sparkline, watch
    from leakmatrix.plan.settings import with_project_allow
    from leakmatrix.results import store
    from leakmatrix.running import watching
    from leakmatrix.running.display import display
    from leakmatrix.samples import Counter
    from leakmatrix.verdict.watched import seconds_to_limit

    if sum(map(bool, (program, pid, container))) != 1:
        raise UsageError("watch needs one of these: a command after --, --pid, or --container")
    allow = with_project_allow(Handling(allow=allow), Path.cwd()).allow
    attached = watching.container(container) if container else watching.attach(pid) if pid else None
    with (
        nullcontext(attached) if attached else watching.started(program) as target,
        display(1) as shown,
        shown.working_on(target.name) as progress,
    ):
        samples = watch(target, budget, limit, allow, progress)
    cell = _with_published_leaks(watching.watched_cell(target, samples))
    if as_json:
        print_json(msgspec.structs.asdict(cell) | {"seconds_to_limit": seconds_to_limit(samples, cell)})
    else:
        print_judgement(cell)
        if cell.steps:
            trace = samples.traces[0]
            first, *_, last = trace.counters[Counter.RSS]
            change = f"{'up' if last >= first else 'down'} {units.size(abs(last - first))}"
            click.echo(sparkline(trace, PLOT_WIDTH))
            click.echo(f"RSS is {units.size(last)}, {change} in {units.duration(cell.steps / 1000)}.")
    if out:
        from leakmatrix.cli.measuring import publish

        store.save(out, cell)
        publish(out)
    sys.exit(exit_status(cell))


def _with_published_leaks(cell: "Cell") -> "Cell":
    from msgspec.structs import replace

    from leakmatrix.cli.stored_results import published_leaks_for

    packages = cell.samples.watch.packages if cell.samples.watch else {}
    growing = [finding for finding in cell.findings if finding.verdict.keeps_growing and packages]
    sentences = (leak.sentence for finding in growing for leak in published_leaks_for(packages, finding)[:MOST_LEAKS])
    return replace(cell, advice=" ".join([*dict.fromkeys(sentences), cell.advice]).strip())
