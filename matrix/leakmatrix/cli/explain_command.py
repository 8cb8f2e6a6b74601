import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leakmatrix.cli import options
from leakmatrix.cli.workload_options import WorkloadCommand, workload
from leakmatrix.errors import UsageError

if TYPE_CHECKING:
    from leakmatrix.plan.cells import PlannedCell, Request
    from leakmatrix.results.cell import Cell
    from leakmatrix.running.executor import BackendName


@click.command("explain", cls=WorkloadCommand, short_help="Name the line, the holder and the library behind a leak.")
@click.argument("target", required=False)
@click.option("--probe", required=True, metavar="NAME|FILE", help=options.PROBE_HELP)
@options.image
@options.own_build
@options.installing
@workload
@options.measuring
@options.out()
@options.markdown
@options.resume
def command(
    target: str | None,
    probe: str,
    backend: "BackendName",
    memory: int | None,
    as_json: bool,
    out: Path,
    markdown: Path | None,
    resume: bool,
    **question: Any,
) -> None:
    """Profile a leak in TARGET, one release such as ujson==5.4.0: which stacks, libraries and Python types grow?

    With no TARGET it uses this Python, or the one that --python or --image names. The exit status is 125 for no answer.
    """
    from msgspec.structs import replace

    from leakmatrix.cli.measuring import local_executor, publish, write_bug_report
    from leakmatrix.cli.output import print_json
    from leakmatrix.explain.cures import find_cure
    from leakmatrix.explain.explainer import explain
    from leakmatrix.explain.sizing import visible_rate
    from leakmatrix.plan.cells import Request
    from leakmatrix.results import store
    from leakmatrix.running.commands import command_for
    from leakmatrix.running.display import display, say
    from leakmatrix.running.runner import Runner

    planned = _one_cell(target, Request(probes=(probe,), **question), backend)
    executor = local_executor("docker" if question["images"] and backend == "auto" else backend, memory)[0]
    with display(1) as shown:
        runner = Runner(out, shown, resume=resume)
        cell = runner.cell(executor, planned)
        if visible_rate(cell) and (cell.key in runner.measured or not cell.explanation):
            with shown.working_on(planned) as progress:
                cell = replace(cell, explanation=explain(cell, planned, executor, progress, say))
            store.save(out, cell)
        with shown.working_on("trying allocator settings") as progress:
            cure = find_cure(cell, planned, lambda other: executor.measure(other, progress))
        if cure:
            store.save(out, cell := replace(cell, advice=cure))
    if as_json:
        print_json(cell)
    else:
        _print(cell, has_cure=bool(cure))
    if remark := _remark(cell):
        click.echo(remark, err=as_json)
    if markdown:
        repeating = replace(command_for(planned, cell.environment), verb="explain")
        write_bug_report(markdown, cell, planned, repeating)
    publish(out)
    if not cell.verdict.is_answer:
        sys.exit(options.NO_ANSWER_STATUS)


def _one_cell(target: str | None, request: "Request", backend: str) -> "PlannedCell":
    from msgspec.structs import replace

    from leakmatrix.cli.check_command import find_interpreter
    from leakmatrix.plan.planner import plan
    from leakmatrix.plan.settings import with_project_allow, with_project_settings

    if len(request.devices) > 1 or len(request.pythons) + len(request.images) > 1:
        raise UsageError("explain profiles one cell", "Give one device, and one Python or image.")
    request = replace(request, handling=with_project_allow(request.handling, Path.cwd()))
    if target is not None:
        cells = plan(with_project_settings(replace(request, targets=(target,)), Path.cwd()))
    elif request.pin_file or request.images:
        cells = plan(request)
    elif backend == "docker" or request.requirements or request.source:
        raise UsageError(
            "with no TARGET, explain builds nothing",
            "For --with, --source or --backend docker, name a release or give -r FILE.",
        )
    else:
        python = find_interpreter(request.pythons[0]) if request.pythons else sys.executable
        cells = plan(replace(request, pythons=(str(python),)))
    releases = list(dict.fromkeys(cell.release for cell in cells))
    if len(releases) > 1:
        example = shlex.quote(f"{releases[-1].package}=={releases[-1].version}")
        advice = f"Name one, such as {example}. `leakmatrix bisect` finds those that leak."
        raise UsageError(f"{target} names {len(releases)} releases, and explain profiles one", advice)
    return cells[0]


def _print(cell: "Cell", *, has_cure: bool) -> None:
    from msgspec.structs import replace

    from leakmatrix.cli.output import print_cell
    from leakmatrix.explain.wording import answer, describe
    from leakmatrix.text import printable

    if cell.explanation and (lines := list(answer(cell, cell.explanation))):
        click.echo(printable("\n".join([*lines, ""])))
    # A leak's usual advice is to run this very command.
    print_cell(replace(cell, advice="") if cell.explanation and not (has_cure or cell.holder) else cell)
    if cell.explanation:
        click.echo(printable("\n".join(describe(cell, cell.explanation))))


def _remark(cell: "Cell") -> str:
    from leakmatrix.explain.sizing import out_of_sight

    if cell.growing:
        return " ".join(filter(None, (out_of_sight(cell), "" if cell.explanation else "Nothing was profiled.")))
    return f"{'That is no leak' if cell.verdict.is_answer else 'No leak was shown'}, so nothing was profiled."
