"""The options that describe a workload: its loop, mounts and handling, and a script's arguments after `--`."""

import functools
import os
from pathlib import Path
from typing import Any, cast

import click

from leakmatrix.cli.options import F


class WorkloadCommand(click.Command):
    """Passes what follows `--` as `arguments`, if the workload is a script. Otherwise `--` ends the options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args, arguments = self._with_modules_named(args), list[str]()
        if "--" in args:
            from leakmatrix.catalogue.probes import is_script

            end = args.index("--")
            if any(is_script(word.removeprefix("--probe=")) for word in args[:end]) or "--loop" in args[:end]:
                args, arguments = args[:end], args[end + 1 :]
        rest = super().parse_args(ctx, args)
        ctx.params["arguments"] = tuple(arguments)
        return rest

    def _with_modules_named(self, args: list[str]) -> list[str]:
        """`-m NAME` stands wherever a workload's file does."""
        words, rest = list[str](), iter(args)
        for word in rest:
            flag, _, name = word.partition("=")
            if word == "--":
                return [*words, word, *rest]
            if flag in ("-m", "--module") and (name := name or next(rest, "")):
                from leakmatrix.catalogue.probes import MODULE_MARK

                words += ["--probe"] * (self.name != "check" and words[-1:] != ["--probe"])
                word = MODULE_MARK + name
            words.append(word)
        return words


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


allow = click.option("--allow", multiple=True, metavar="HOLDER", help="Accept growth in this object, as app.SEEN.")


def handling(command: F) -> F:
    """Four options, which reach the command as one `Handling`."""

    @functools.wraps(command)
    def with_handling(
        no_sandbox: bool, network: bool, include_source: bool, allow: tuple[str, ...], **rest: Any
    ) -> Any:
        from leakmatrix.catalogue.specs import Handling

        if no_sandbox:
            os.environ["LEAKMATRIX_NO_SANDBOX"] = "1"  # for builds, which know of no workload
        asked = Handling(sandbox=not no_sandbox, network=network, include_source=include_source, allow=allow)
        return command(handling=asked, **rest)

    flags = {
        "--no-sandbox": "Run it as you, so that every pass changes your files and reaches your servers.",
        "--network": "Let it reach other servers. Every pass repeats those calls.",
        "--include-source": "Put its source and arguments into the results.",
    }
    decorated = allow(with_handling)
    for flag, text in flags.items():
        decorated = click.option(flag, is_flag=True, help=text)(decorated)
    return cast(F, decorated)


def workload(command: F) -> F:
    loop = click.option(
        "--loop", type=click.IntRange(min=1), metavar="LINE", help="For a script: the line where its loop starts."
    )
    module = click.option(
        "-m", "--module", metavar="NAME", expose_value=False, help="Run this module or package, as python -m does."
    )
    return module(loop(mount(handling(command))))
