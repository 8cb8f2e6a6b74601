import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from leakmatrix.cli import options
from leakmatrix.errors import UsageError

if TYPE_CHECKING:
    from leakmatrix.results.model import Cell

PLOT_WIDTH = 60
BARS = "▁▂▃▄▅▆▇█"


@click.command(
    "watch", short_help="Judge any running program from outside.", context_settings={"allow_interspersed_args": False}
)
@click.argument("program", nargs=-1, metavar="[-- COMMAND...]")
@click.option("--pid", type=click.IntRange(min=1), help="Watch this process, and leave it running.")
@click.option("--container", metavar="NAME", help="Watch this Docker container, and leave it running.")
@click.option(
    "--limit",
    callback=options.parse_size,
    metavar="SIZE",
    help="Say when its memory will reach this, such as 8G. The default is a container's own limit.",
)
@options.budget
@options.as_json
@options.out(default=None)
def command(
    program: tuple[str, ...],
    pid: int | None,
    container: str | None,
    limit: int | None,
    budget: float | None,
    as_json: bool,
    out: Path | None,
) -> None:
    """Start COMMAND, watch its process tree until the evidence decides, and then end it.

    The verdict is leak, bounded, clean or inconclusive, and a step is one millisecond. The exit status is as for check.
    """
    import msgspec

    from leakmatrix import units
    from leakmatrix.cli.output import exit_status, print_json, print_judgement
    from leakmatrix.results import store
    from leakmatrix.running.cells import watched_cell
    from leakmatrix.running.display import display
    from leakmatrix.running.watching import attach, container_process, program_name, started, watch
    from leakmatrix.samples import Counter

    if sum(map(bool, (program, pid, container))) != 1:
        raise UsageError("watch needs one of these: a command after --, --pid, or --container")
    attached, own_limit = container_process(container) if container else (attach(pid) if pid else None, None)
    limit = limit or own_limit
    with nullcontext(attached) if attached else started(program) as process, display(1) as shown:
        name = container or program_name(program or process.cmdline() or [process.name()])
        with shown.working_on(name) as progress:
            samples, running = watch(process, budget, progress)
    cell = watched_cell(name, samples, ended=not running, is_container=bool(container))
    resident = samples.traces[0].counters.get(Counter.RSS, [0])[-1]
    left = max(0.0, 3600 * (limit - resident) / cell.bytes_per_hour) if limit and cell.bytes_per_hour else None
    if as_json:
        print_json(msgspec.structs.asdict(cell) | {"seconds_to_limit": left})
    else:
        print_judgement(cell)
        if limit and left is not None:
            click.echo(
                f"It is at {units.size(resident)}, and would reach {units.size(limit)} in {units.duration(left)}."
            )
        _print_plot(cell)
    if out:
        from leakmatrix.cli.measuring import publish

        store.save(out, cell)
        publish(out)
    sys.exit(exit_status(cell))


def _print_plot(cell: "Cell") -> None:
    from bisect import bisect_left

    from leakmatrix import units
    from leakmatrix.samples import Counter
    from leakmatrix.verdict.thresholds import DRIFT

    trace = cell.samples.traces[0]
    if not cell.steps:
        return
    rows = (bisect_left(trace.steps, cell.steps * column / PLOT_WIDTH) for column in range(1, PLOT_WIDTH + 1))
    values = [trace.counters[Counter.RSS][row] for row in rows]
    low, high = min(values), max(values)
    span = max(high - low, len(BARS) * DRIFT[Counter.RSS])
    bars = "".join(BARS[round((len(BARS) - 1) * (value - low) / span)] for value in values)
    click.echo(f"{bars}\nRSS over {units.duration(cell.steps / 1000)}, from {units.size(low)} to {units.size(high)}.")
