"""The options that describe a workload: --loop, --mount, and a script's arguments after `--`."""

import os
from pathlib import Path

import click

from matrix.cli.options import F


class WorkloadCommand(click.Command):
    """Passes what follows `--` as `arguments`, if the workload is a script. Otherwise `--` ends the options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        arguments: list[str] = []
        if "--" in args:
            from matrix.catalogue.probes import is_script

            end = args.index("--")
            if any(is_script(word.removeprefix("--probe=")) for word in args[:end]) or "--loop" in args[:end]:
                args, arguments = args[:end], args[end + 1 :]
        rest = super().parse_args(ctx, args)
        ctx.params["arguments"] = tuple(arguments)
        return rest


def _mounts(_ctx: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[tuple[Path, Path], ...]:
    mounts = []
    for value in values:
        typed, _, where = (value, "", "") if os.path.exists(value) else value.removesuffix(":ro").partition(":")
        path = Path(os.path.abspath(os.path.expanduser(typed)))
        inside = Path(os.path.normpath(where)) if where else path
        if not (typed and os.path.exists(path)):
            raise click.BadParameter(f"{typed}: no such file or folder")
        if not inside.is_absolute() or inside == inside.parent or inside.is_relative_to("/leakmatrix"):
            raise click.BadParameter(f"cannot mount at {str(inside)!r}; give a full path, such as /models")
        mounts.append((path, inside))
    if len({inside for _, inside in mounts}) < len(set(mounts)):
        raise click.BadParameter("two things are mounted at the same place")
    return tuple(dict.fromkeys(mounts))


mount = click.option(
    "--mount",
    "mounts",
    multiple=True,
    callback=_mounts,
    metavar="PATH[:WHERE]",
    help="Show this file or folder in the container, read-only.",
)


def workload(command: F) -> F:
    loop = click.option(
        "--loop", type=click.IntRange(min=1), metavar="LINE", help="For a script: the line where its loop starts."
    )
    return loop(mount(command))
