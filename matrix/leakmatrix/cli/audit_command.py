"""leakmatrix audit"""

import os
import re
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from leakmatrix.errors import UsageError
from leakmatrix.text import listing, one_line

if TYPE_CHECKING:
    from leakmatrix.plan.pins.pin_file import Pin

LOCK_FILES = ("uv.lock", "poetry.lock", "pylock.toml")
MOST_LEFT_OUT = 8


@click.command("audit")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option(
    "--results",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Look in these results instead of those that ship with leakmatrix. Repeatable.",
)
@click.option(
    "--python",
    metavar="PATH",
    help="Audit what is installed for this interpreter. With FILE, evaluate its markers for this Python, such as 3.9.",
)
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
    from leakmatrix.plan.pins.installed import installed_here

    if file:
        return _pins_of_file(file, python)
    if python is None:
        click.echo(f"Auditing the packages installed in {sys.prefix}", err=True)
        return installed_here()
    return _installed_for(python)


def _pins_of_file(file: Path, python: str | None) -> "list[Pin]":
    from leakmatrix.analysis.pins import pins_in

    if python is not None and not re.fullmatch(r"\d\.\d+(\.\d+)?t?", python):
        python = next((pin.version for pin in _installed_for(python) if pin.name == "python"), None)
    project = pins_in(file, python or "")
    if project.left_out:
        names = listing([one_line(pin.requirement) for pin in project.left_out], MOST_LEFT_OUT)
        note = f"Left out by their markers, on Linux with Python {project.python} (--python names another): {names}."
        click.echo(note, err=True)
    beside = [name for name in LOCK_FILES if file.name == "pyproject.toml" and file.with_name(name).is_file()]
    if beside:
        click.echo(f"The exact releases are in {file.with_name(beside[0])}, which you can audit too.", err=True)
    return project.pins


def _installed_for(python: str) -> "list[Pin]":
    from leakmatrix.plan.pins.installed import installed_for

    typed = os.path.expanduser(python)
    if not (interpreter := shutil.which(typed) or shutil.which(os.path.join(typed, "bin", "python"))):
        raise UsageError(f"{python!r} is not a program", "Give the path of an interpreter, such as .venv/bin/python.")
    return installed_for(Path(os.path.abspath(interpreter)))
