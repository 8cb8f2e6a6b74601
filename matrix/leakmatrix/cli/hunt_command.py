import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leakmatrix.cli import options, workload_options
from leakmatrix.cli.run_command import parse_shard
from leakmatrix.errors import UsageError

if TYPE_CHECKING:
    from leakmatrix.hunt.hunter import Hunter
    from leakmatrix.running.executor import BackendName


@click.command("hunt", short_help="Screen a whole test suite for leaks.")
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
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
    help="Skip the tests that take longer.",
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
def command(
    suites: tuple[str, ...],
    operators: bool,
    keyword: str,
    slow: float,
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
    **question: Any,
) -> None:
    """Repeat each test a few times, and judge in full those that keep growing.

    A TARGET is a requirement, such as 'ujson>=5.4', or a bare name for its newest release. With no TARGET it uses
    this Python, or the one that --python names.

    The exit status is 1 for a leak, 125 if a suspect got no answer or no test could be screened, and otherwise 0.
    """
    from leakmatrix.cli.measuring import local_executor
    from leakmatrix.hunt.ground import HuntOptions
    from leakmatrix.hunt.hunter import Hunter
    from leakmatrix.hunt.releases import plan_releases
    from leakmatrix.hunt.suites import OPERATORS
    from leakmatrix.plan.model import Request
    from leakmatrix.running.cluster import cluster_jobs
    from leakmatrix.running.display import display
    from leakmatrix.running.runner import local_jobs

    suites = (*dict.fromkeys(suites), *[OPERATORS] * operators)
    if not suites:
        raise UsageError("hunt needs tests to run", "Give --tests PATH, --tests MODULE, --tests sdist or --operators.")
    request = Request(**question)
    releases = plan_releases(request, suites)
    executor, jobs = local_executor(backend, memory, jobs)
    asked = HuntOptions(
        folder=out / "hunt",
        keyword=keyword,
        slow=slow,
        shard=part,
        fresh=fresh,
        mounts=request.mounts,
        handling=request.handling,
    )
    hunter = Hunter(releases, asked, executor, out)
    workers = (
        cluster_jobs(scheduler, [], (backend, memory)) if scheduler else nullcontext(local_jobs(executor, [], jobs))
    )
    with workers as started:
        executors = [job.executor for job in started]
        with display(None) as shown:
            hunter.screen(suites, executors, shown)
        hunter.choose(limit)
        with display(len(hunter.planned)) as shown:
            hunter.judge(executors, shown)
    _print(hunter, out, markdown, as_json=as_json)
    sys.exit(_exit_status(hunter))


def _print(hunter: "Hunter", out: Path, markdown: Path | None, *, as_json: bool) -> None:
    from leakmatrix.cli.measuring import publish
    from leakmatrix.cli.output import print_json, write_text
    from leakmatrix.hunt.discoveries import discoveries
    from leakmatrix.hunt.sentences import describe, summarise, upstream_report
    from leakmatrix.report.terminal import print_matrix
    from leakmatrix.text import printable

    cells, skipped = hunter.cells, list(hunter.skipped())
    found = discoveries(cells, hunter.planned, hunter.sites, None if out == options.DEFAULT_OUT else out)
    if as_json:
        rest = {"findings": found, "unjudged": hunter.unjudged}
        print_json({"screened": hunter.screened, "skipped": skipped, "cells": cells, **rest})
    else:
        if cells and len(hunter.releases) > 1:
            print_matrix(cells)
            click.echo()
        lines = [*describe(found, cells), *summarise(hunter.screened, skipped, cells, hunter.unjudged)]
        click.echo(printable("\n".join(lines)))
    if markdown:
        write_text(markdown, upstream_report(found, cells, hunter.planned, hunter.options.folder))
    publish(out)


def _exit_status(hunter: "Hunter") -> int:
    """A test that an older release lacks is `unavailable` there, which leaves no question open."""
    from leakmatrix.verdict.model import Verdict

    verdicts = {cell.verdict for cell in hunter.cells}
    if any(verdict.keeps_growing for verdict in verdicts):
        return options.LEAK_STATUS
    is_open = verdicts & {Verdict.ERROR, Verdict.INCONCLUSIVE} or hunter.failures or not hunter.screened
    return options.NO_ANSWER_STATUS if is_open else 0
