import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leakmatrix.cli import options
from leakmatrix.cli.workload_options import WorkloadCommand, workload

if TYPE_CHECKING:
    from leakmatrix.plan.cells import PlannedCell
    from leakmatrix.results.cell import Cell
    from leakmatrix.running.executor import BackendName


def parse_shard(_ctx: click.Context, _option: click.Parameter, value: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", value)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter(f"{value!r} is not a part such as 2/8, counted from 1")
    return int(found[1]), int(found[2])


@click.command("run", cls=WorkloadCommand, short_help="Probe releases and draw the matrix.")
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option("--probe", "probes", multiple=True, metavar="NAME|FILE", help=options.PROBE_HELP)
@click.option("--full", is_flag=True, help="The whole catalogue.")
@options.image
@options.own_build
@options.prereleases
@options.installing
@workload
@options.measuring
@options.out()
@click.option("--jobs", "-j", type=click.IntRange(min=1), default=1, help="Cells at a time, as far as memory allows.")
@click.option(
    "--shard", "part", default="1/1", callback=parse_shard, metavar="I/N", help="Only this part of the matrix."
)
@click.option("--scheduler", metavar="ADDRESS", help="Run the cells on this dask.distributed cluster.")
@click.option("--fresh", is_flag=True, help="Measure again what is already stored.")
@options.resume
@click.option("--dry-run", is_flag=True, help="Show the cells, which are stored, and what would be built.")
@click.option("--fail-on", type=click.Choice(["leak"]), help="Exit with status 1 if a cell is `leak` or `growing`.")
def command(
    backend: "BackendName",
    memory: int | None,
    as_json: bool,
    out: Path,
    jobs: int,
    part: tuple[int, int],
    scheduler: str | None,
    fresh: bool,
    resume: bool,
    dry_run: bool,
    fail_on: str | None,
    **question: Any,
) -> None:
    """Run probes on each release of each TARGET: a requirement, such as 'torch>=1.8,<2', or a wheel file.

    With no TARGET it runs the project's own matrix, or else a short one from the catalogue. The exit status is 125 if
    a cell is `error` or `inconclusive` or, with --fail-on, if a workload of yours got no answer at all.
    """
    from leakmatrix.cli.dry_run import print_plan
    from leakmatrix.cli.measuring import local_executor, publish
    from leakmatrix.cli.output import print_json
    from leakmatrix.plan.cells import Request
    from leakmatrix.plan.planner import plan
    from leakmatrix.plan.settings import with_project_settings
    from leakmatrix.running.display import display, say
    from leakmatrix.running.runner import Runner, by_environment, local_jobs, shard
    from leakmatrix.text import listing
    from leakmatrix.verdict.judgement import Verdict

    request = with_project_settings(Request(**question), Path.cwd())
    planned = shard(plan(request), *part)
    backend = "docker" if request.images and backend == "auto" else backend
    executor, jobs = local_executor(backend, memory, jobs)
    with display(len(planned)) as shown:
        runner = Runner(out, shown, reuse=not fresh, resume=resume)
        if dry_run:
            print_plan(planned, executor, runner, as_json=as_json)
            return
        if scheduler:
            from leakmatrix.running.cluster import cluster_jobs

            with cluster_jobs(scheduler, by_environment(planned), (backend, memory)) as remote_jobs:
                cells = runner.run(remote_jobs)
        else:
            cells = runner.run(local_jobs(executor, by_environment(planned), jobs))
    if as_json:
        print_json({"cells": cells})
    else:
        from leakmatrix.report.terminal import print_matrix

        print_matrix(cells)
    publish(out)
    verdicts = {cell.verdict for cell in cells}
    if fail_on and any(verdict.keeps_growing for verdict in verdicts):
        sys.exit(options.LEAK_STATUS)
    if fail_on and (unanswered := _unanswered(planned, cells)):
        say(f"leakmatrix: no cell of {listing(unanswered)} has an answer, so --fail-on {fail_on} cannot pass.")
        sys.exit(options.NO_ANSWER_STATUS)
    if verdicts & {Verdict.ERROR, Verdict.INCONCLUSIVE}:
        sys.exit(options.NO_ANSWER_STATUS)


def _unanswered(planned: "list[PlannedCell]", cells: "list[Cell]") -> list[str]:
    """The workloads that a gate would pass unseen. The catalogue's probes need not all apply to a release."""
    answered = {cell.probe for cell in cells if cell.verdict.is_answer}
    pairs = zip(planned, cells, strict=True)
    return sorted({cell.probe for each, cell in pairs if not (answered and each.probe.catalogued)} - answered)
