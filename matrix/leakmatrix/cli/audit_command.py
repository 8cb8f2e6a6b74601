"""leakmatrix audit"""

import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from leakmatrix.errors import UsageError

if TYPE_CHECKING:
    from leakmatrix.plan.pins.model import Pin

LOCK_FILES = ("uv.lock", "poetry.lock", "pylock.toml")


@click.command("audit")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option(
    "--results",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Look in these results instead of those that ship with leakmatrix. Repeatable.",
)
@click.option("--python", metavar="PATH", help="Audit what is installed for this interpreter.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def command(file: Path | None, results: tuple[Path, ...], python: str | None, as_json: bool) -> None:
    """Look pinned releases up in published results.

    FILE is a requirements file, pylock.toml, uv.lock, poetry.lock, pyproject.toml or environment.yml. Without it or
    --python, the environment that leakmatrix runs in is audited. Measures nothing, and exits with 1 if a release has a
    known leak.
    """
    import msgspec

    from leakmatrix.analysis.audit import audit
    from leakmatrix.analysis.overview import Overview
    from leakmatrix.cli.stored_results import cells_in, published_cells
    from leakmatrix.report.audit_text import audit_lines

    pins = _pins(file, python)
    audited = audit(pins, Overview(cells_in(results) if results else published_cells()))
    click.echo(msgspec.json.encode({"packages": audited}) if as_json else "\n".join(audit_lines(audited)))
    sys.exit(1 if any(one.leaks for one in audited) else 0)


def _pins(file: Path | None, python: str | None) -> "list[Pin]":
    from leakmatrix.analysis.pins import pins_in
    from leakmatrix.plan.pins.installed import installed_for, installed_here

    if file and python is not None:
        raise UsageError("give a file or --python, not both")
    if file:
        pins = pins_in(file)
        beside = [name for name in LOCK_FILES if file.name == "pyproject.toml" and file.with_name(name).is_file()]
        if beside:
            click.echo(f"The exact releases are in {file.with_name(beside[0])}, which you can audit too.", err=True)
        return pins
    if python is None:
        click.echo(f"Auditing the packages installed in {sys.prefix}", err=True)
        return installed_here()
    typed = os.path.expanduser(python)
    if not (interpreter := shutil.which(typed) or shutil.which(os.path.join(typed, "bin", "python"))):
        raise UsageError(f"{python!r} is not a program", "Give the path of an interpreter, such as .venv/bin/python.")
    return installed_for(Path(os.path.abspath(interpreter)))
