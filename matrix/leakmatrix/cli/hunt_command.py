import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leakmatrix.cli import options, workload_options
from leakmatrix.cli.run_command import parse_shard
from leakmatrix.errors import BuildFailed, Unavailable, UsageError

if TYPE_CHECKING:
    from leakmatrix.hunt.commands import NextCommands
    from leakmatrix.hunt.gate import Gate
    from leakmatrix.hunt.hunter import Hunter
    from leakmatrix.running.executor import BackendName


@click.command("hunt", short_help="Screen a whole test suite for leaks.")
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option(
    "--base", metavar="REF|LOCK", help="Fail only for leaks that this git ref, or this older lock, does not have."
)
@click.option(
    "--tests",
    "suites",
    multiple=True,
    metavar="PATH|MODULE|sdist[:PATH]",
    help="A folder or file of pytest tests, an installed module, or the release's source distribution.",
)
@click.option("--operators", is_flag=True, help="Every operator of torch, MXNet or OpenVINO.")
@click.option("-k", "keyword", default="", metavar="EXPRESSION", help="Only the tests that pytest's -k selects.")
@click.option(
    "--slow",
    type=float,
    default=0.1,
    show_default=True,
    callback=options.parse_seconds,
    metavar="SECONDS",
    help="Tests that take longer are screened last, with fewer runs.",
)
@click.option(
    "--slow-budget",
    type=click.FloatRange(min=0),
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="Time for all the slow tests together.",
)
@click.option(
    "--max-unscreened",
    type=click.FloatRange(0, 100),
    default=10,
    show_default=True,
    metavar="PERCENT",
    help="With more of the tests unscreened, there is no answer.",
)
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    default=16,
    show_default=True,
    help="Suspects to judge, of those that look the same.",
)
@options.prereleases
@options.installing
@workload_options.mount
@workload_options.handling
@options.backend
@options.python
@options.requirements
@options.variables
@options.budget
@options.memory
@options.as_json
@options.out()
@options.markdown
@click.option(
    "--jobs", "-j", type=click.IntRange(min=1), default=1, help="Processes at a time, as far as memory allows."
)
@click.option(
    "--shard", "part", default="1/1", callback=parse_shard, metavar="I/N", help="Only this part of the tests."
)
@click.option("--scheduler", metavar="ADDRESS", help="Screen and judge on this dask.distributed cluster.")
@click.option("--fresh", is_flag=True, help="Screen and judge again what is already stored.")
@options.resume
def command(
    base: str | None,
    suites: tuple[str, ...],
    operators: bool,
    keyword: str,
    slow: float,
    slow_budget: float,
    max_unscreened: float,
    limit: int,
    backend: "BackendName",
    memory: int | None,
    as_json: bool,
    out: Path,
    markdown: Path | None,
    jobs: int,
    part: tuple[int, int],
    scheduler: str | None,
    fresh: bool,
    resume: bool,
    **question: Any,
) -> None:
    """Repeat each test a few times, and judge in full those that keep growing.

    A TARGET is a requirement, such as 'ujson>=5.4', or a bare name for its newest release. With no TARGET it uses
    this Python, or the one that --python names. With --base it installs the project and its lock, and fails only for
    a leak that the base does not have.

    The exit status is 1 for a leak, 125 if it could not tell, and otherwise 0.
    """
    from msgspec.structs import replace

    from leakmatrix.cli.measuring import local_executor
    from leakmatrix.hunt.commands import NextCommands
    from leakmatrix.hunt.gate import Gate
    from leakmatrix.hunt.hunter import Hunter, plan_releases
    from leakmatrix.hunt.release_suite import HuntOptions
    from leakmatrix.hunt.sides import both_sides
    from leakmatrix.hunt.suites import OPERATORS
    from leakmatrix.plan.cells import Request
    from leakmatrix.plan.settings import with_project_allow
    from leakmatrix.running.cluster import cluster_jobs
    from leakmatrix.running.display import display
    from leakmatrix.running.runner import local_jobs

    suites = (*dict.fromkeys(suites), *[OPERATORS] * operators)
    if not suites:
        raise UsageError("hunt needs tests to run", "Give --tests PATH, --tests MODULE, --tests sdist or --operators.")
    if base is not None and (scheduler or operators or not base):
        raise UsageError("--base takes a git ref or a lock file, and neither --scheduler nor --operators")
    request = Request(**question)
    request = replace(request, handling=with_project_allow(request.handling, Path.cwd()))
    asked = HuntOptions(
        folder=out.absolute() / "hunt",
        keyword=keyword,
        slow=slow,
        slow_budget=slow_budget,
        shard=part,
        limit=limit,
        most_unscreened=max_unscreened / 100,
        fresh=fresh,
        resume=resume,
        mounts=request.mounts,
        handling=request.handling,
    )
    with ExitStack() as stack:
        sides = stack.enter_context(both_sides(request, base, suites)) if base else None
        releases = [sides[1].planned] if sides else plan_releases(request, suites)
        commands = NextCommands(
            None if out == options.DEFAULT_OUT else out, (sides[1].request if sides else request).pin_file
        )
        executor, jobs = local_executor(backend, memory, jobs)
        workers = (
            stack.enter_context(cluster_jobs(scheduler, [], (backend, memory)))
            if scheduler
            else local_jobs(executor, [], jobs)
        )
        shown = stack.enter_context(display(None))
        hunter = Hunter(releases, asked, executor, [job.executor for job in workers], out.absolute(), shown)
        gate = sides and Gate(hunter, *sides, commands)
        try:
            gate.run(suites) if gate else hunter.hunt(suites)
        except (Unavailable, BuildFailed) as error:
            error.exit_code = options.NO_ANSWER_STATUS if gate else error.exit_code
            raise
    _print(hunter, gate, commands, markdown, as_json=as_json)
    sys.exit(_exit_status(hunter, gate))


def _print(
    hunter: "Hunter", gate: "Gate | None", commands: "NextCommands", markdown: Path | None, *, as_json: bool
) -> None:
    from leakmatrix.cli.measuring import publish, write_markdown
    from leakmatrix.cli.output import print_json
    from leakmatrix.hunt.findings import discoveries
    from leakmatrix.hunt.wording import describe, describe_change, summarise, upstream_report
    from leakmatrix.report.terminal import print_matrix
    from leakmatrix.text import printable

    cells = hunter.cells
    found = discoveries(cells, hunter.planned, hunter.sites, commands)
    if markdown:
        write_markdown(markdown, upstream_report(found, cells, hunter.planned, hunter.options.folder))
    publish(hunter.out)
    if as_json:
        skipped = list(hunter.skipped(for_terminal=False))
        screening = {"screened": hunter.screened, "skipped": skipped, "unscreened_share": hunter.unscreened_share}
        judging = {"cells": cells, "findings": found, "unjudged": hunter.unjudged}
        print_json(screening | judging | (gate.document() if gate else {}))
    elif cells and len(hunter.releases) > 1:
        print_matrix(cells)
        click.echo()
    lines = describe_change(gate) if gate else [*describe(found, cells), *summarise(hunter)]
    click.echo(printable("\n".join(lines)), err=as_json)


def _exit_status(hunter: "Hunter", gate: "Gate | None") -> int:
    if gate.of_kind("new") if gate else any(cell.verdict.keeps_growing for cell in hunter.cells):
        return options.LEAK_STATUS
    is_open = gate.blindness if gate else hunter.blindness or hunter.open_questions
    return options.NO_ANSWER_STATUS if is_open else 0
