"""leakmatrix init"""

import shlex
from pathlib import Path

import click

from matrix.errors import UsageError

STARTER = '''\
# /// script
# dependencies = []  # what the probe needs beside the package under test
# ///
"""Encodes a small document as JSON."""


def setup(ctx):
    """Runs once. ctx.device is "cpu", "cuda" or "gpu", and ctx.version is the release under test."""
    import json  # the package under suspicion goes here

    return json, {"id": 7, "tags": ["a", "b"]}


def step(state):
    """Runs many times. Do the operation under suspicion once, and keep nothing from it."""
    json, document = state
    json.dumps(document)
'''


@click.command("init")
@click.argument("file", type=click.Path(path_type=Path), default="probe.py")
def command(file: Path) -> None:
    """Write a probe to start from. FILE defaults to probe.py, and is never overwritten."""
    if file.is_dir():
        file /= "probe.py"
    elif not file.suffix:
        file = file.with_name(f"{file.name}.py")
    if file.suffix != ".py":
        raise UsageError(f"{file}: this writes a Python probe, whose name ends in .py")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(STARTER)
    except FileExistsError as error:
        raise UsageError(f"{error.filename} is already there", "Give another name.") from error
    except OSError as error:
        raise UsageError(f"cannot write {file}: {error.strerror}") from error
    name = shlex.quote(str(file))
    click.echo(
        f"Wrote {file}. Edit its setup and step, and then:\n"
        f"  leakmatrix check {name}\n"
        f"  leakmatrix run 'PACKAGE>=VERSION' --probe {name}"
    )
