"""leakmatrix init"""

import shlex
from pathlib import Path

import click

from leakmatrix.errors import UsageError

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
SERVICE = """\
# Starts your server, in this file's folder. {port} is a free port, and python is the one that is being measured.
command = "python -m uvicorn app:app --port {port} --no-access-log"
dependencies = ["uvicorn"]  # what `leakmatrix run` installs beside the package under test
# ready = "/health"

# One step sends each request once. {n} is the step's number.
[[request]]
path = "/"

# [[request]]
# method = "POST"
# path = "/predict"
# json = { id = "request-{n}", text = "a short sentence" }
"""


@click.command("init")
@click.argument("file", type=click.Path(path_type=Path), default=".")
@click.option("--service", is_flag=True, help="Write a service file instead.")
def command(file: Path, service: bool) -> None:
    """Write a probe or a service file to start from.

    FILE defaults to probe.py or service.toml, and is never overwritten.
    """
    usual, text = (Path("service.toml"), SERVICE) if service else (Path("probe.py"), STARTER)
    if file.is_dir():
        file /= usual
    elif not file.suffix:
        file = file.with_name(file.name + usual.suffix)
    if file.suffix != usual.suffix:
        raise UsageError(f"{file}: the name of a {usual.stem} ends in {usual.suffix}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except FileExistsError as error:
        raise UsageError(f"{error.filename} is already there", "Give another name.") from error
    except OSError as error:
        raise UsageError(f"cannot write {file}: {error.strerror}") from error
    name = shlex.quote(str(file))
    click.echo(
        f"Wrote {file}. Edit its {'command and requests' if service else 'setup and step'}, and then:\n"
        f"  leakmatrix check {name}\n"
        f"  leakmatrix run 'PACKAGE>=VERSION' --probe {name}"
    )
