"""Options that several commands share."""

import math
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from leakmatrix.errors import UsageError
from leakmatrix.files import is_sealed

F = TypeVar("F", bound=Callable[..., Any])

DEVICES = ("cpu", "cuda", "gpu")
DEFAULT_OUT = Path("leakmatrix-results")
PROBE_HELP = "A script, a pytest id, a service file, or a probe of your own or from the catalogue."
LEAK_STATUS = 1
NO_ANSWER_STATUS = 125  # what `git bisect run` takes for "cannot be tested"


def _split(_ctx: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.strip() for value in values for part in value.split(",") if part.strip()))


def _devices(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    choice = click.Choice(DEVICES, case_sensitive=False)
    return tuple(dict.fromkeys(choice.convert(name, option, ctx) for name in _split(ctx, option, values)))


def _variables(_ctx: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    variables = {}
    for value in values:
        name, equals, given = value.partition("=")
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise click.BadParameter(f"{name!r} is not the name of a variable")
        if not equals and name not in os.environ:
            raise click.BadParameter(f"{name} is not set here; give it as {name}=VALUE")
        variables[name] = given if equals else os.environ[name]
    return tuple(variables.items())


def parse_seconds(_ctx: click.Context, _option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not (math.isfinite(value) and value > 0):
        raise click.BadParameter("must be a number of seconds above 0")
    return value


def parse_size(_ctx: click.Context, _option: click.Parameter, value: str | None) -> int | None:
    if value is None:
        return None
    found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([KMGT])(?:I?B)?\s*", value, re.IGNORECASE)
    if not found or not float(found[1]):
        raise click.BadParameter(f"{value!r} is not a size with a unit, such as 512M or 8G")
    return int(float(found[1]) * (1 << 10 * ("KMGT".index(found[2].upper()) + 1)))


def require_replaceable(path: Path | None) -> Path | None:
    if path and os.path.lexists(path) and not is_sealed(path):
        advice = "Give --markdown another name, or remove that file."
        raise UsageError(f"{path} was not written by leakmatrix, or was edited since, so it stays", advice)
    return path


device = click.option(
    "--device", "devices", multiple=True, callback=_devices, metavar="cpu,cuda,gpu", help="Where to run."
)
_backend = partial(
    click.option,
    "--backend",
    type=click.Choice(["auto", "docker", "local"], case_sensitive=False),
    default="auto",
    help="Where to build. The default is Docker if it answers, and else local.",
)
backend = _backend()
_python = partial(click.option, "--python", "pythons", multiple=True, callback=_split)
python = _python(
    metavar="X.Y[.Z]|PATH",
    help="A version such as 3.12, 3.12.6 or 3.13t (free-threaded), or an existing interpreter.",
)
_requirements = partial(
    click.option, "--with", "requirements", multiple=True, metavar="REQUIREMENT", help="Install this too."
)
requirements = _requirements()
variables = click.option(
    "--env",
    "variables",
    multiple=True,
    callback=_variables,
    metavar="NAME[=VALUE]",
    help="Set a variable for the probe.",
)
budget = click.option(
    "--budget",
    type=float,
    callback=parse_seconds,
    metavar="SECONDS",
    help="Time for each cell. The default is 120, or more for very slow steps; above that, it looks longer.",
)
memory = click.option("--memory", callback=parse_size, metavar="SIZE", help="Limit for each cell. The default is 6G.")
image = click.option(
    "--image", "images", multiple=True, metavar="IMAGE|DOCKERFILE", help="Measure in this Docker image."
)
prereleases = click.option("--pre", "prereleases", is_flag=True, help="Include pre-releases.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
resume = click.option(
    "--resume", is_flag=True, help="Reuse the stored cells of your own workload: nothing that it reads has changed."
)
markdown = click.option(
    "--markdown",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=lambda _ctx, _option, path: require_replaceable(path),  # now, and not after an hour of measuring
    help="Also write a bug report, with the workload's code, to this new file.",
)


def out(default: Path | None = DEFAULT_OUT) -> Callable[[F], F]:
    folder = click.Path(file_okay=False, writable=True, path_type=Path)
    return click.option("--out", type=folder, default=default, show_default=True, help="The folder for results.")


def installing(command: F) -> F:
    source = click.option(
        "--source",
        type=click.Choice(["pypi", "conda"], case_sensitive=False),
        help="Whose build of the target to measure. The default is conda-forge's for torch, and otherwise PyPI's.",
    )
    pin_file = click.option(
        "-r",
        "pin_file",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="Start from these pins: a requirements file, pylock.toml, uv.lock or poetry.lock.",
    )
    return pin_file(source(command))


def own_build(command: F) -> F:
    build = click.option("--build", metavar="LABEL", help="Whose build the interpreter, image or class path holds.")
    tag = click.option("--tag", metavar="TAG", help="It was built from source at this tag.")
    class_path = click.option("--class-path", metavar="PATH", help="Jars of your own, written as for java.")
    return build(tag(class_path(command)))


def _measuring(*where: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in (as_json, memory, budget, variables, *where, device):
            command = option(command)
        return command

    return decorate


measuring = _measuring(requirements, python, backend)
# For a command that installs every environment, so that an existing interpreter is no use to it.
measuring_new = _measuring(
    requirements, _python(metavar="X.Y[.Z]", help="A version such as 3.12, 3.12.6 or 3.13t (free-threaded)."), backend
)
# For one that builds nothing. It takes --with and --backend only to say which command does.
measuring_in_place = _measuring(
    _requirements(hidden=True),
    _python(metavar="PATH|X.Y", help="An interpreter that is already here. The default is this one."),
    _backend(hidden=True),
)
