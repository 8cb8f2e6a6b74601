"""`run --dry-run`: the cells, and what each would cost."""

from collections.abc import Sequence

import click

from leakmatrix.cli.output import print_json
from leakmatrix.environment.solving.lock import find_lock
from leakmatrix.plan.cells import PlannedCell
from leakmatrix.running.cells import stored_name
from leakmatrix.running.executor import LocalExecutor
from leakmatrix.running.runner import Runner
from leakmatrix.text import printable


def print_plan(plan: Sequence[PlannedCell], executor: LocalExecutor, runner: Runner, *, as_json: bool) -> None:
    built = {source: executor.is_built(source) for source in {planned.source for planned in plan}}
    rows, builds = [], {}
    for planned in plan:
        source, recipe = planned.source, planned.source.recipe
        reason = executor.obstacle(planned)
        # A cell's key needs its lock, and a dry run solves nothing.
        identified = built[source] or (recipe and find_lock(recipe))
        if reason:
            action = "unavailable"
        elif identified and runner.stored(executor, planned, lambda _: None):
            action = "cached"
        else:
            action = "measure" if built[source] else "build"
        if action == "build" and recipe:
            builds[recipe] = recipe.name
        rows.append(
            {
                "package": planned.release.package,
                "version": planned.release.version,
                "yanked": planned.release.yanked,
                "python": recipe.python if recipe else "",
                "probe": stored_name(planned),
                "device": planned.device,
                "action": action,
                "reason": reason,
            }
        )
    if as_json:
        print_json({"cells": rows, "builds": list(builds.values())})
        return
    for row in rows:
        release = f"{row['package']} {row['version']}{' (yanked)' if row['yanked'] else ''}"
        python = f"Python {row['python']}" if row["python"] else ""
        line = f"{row['action']:<12} {release:<28} {python:<12} {row['device']:<5} {row['probe']}  {row['reason']}"
        click.echo(printable(line.rstrip()))
    cached = sum(row["action"] == "cached" for row in rows)
    click.echo(f"{len(rows):,} cells, of which {cached:,} are cached. Environments to build: {len(builds):,}.")
