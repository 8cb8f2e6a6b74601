"""What programs can see of leakmatrix.

To record a new release, put cells that it stored into RELEASE/cells, and run
`python -m tests.promises.surface RELEASE/cells > RELEASE/surface.json`.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import click
from leakmatrix.cli import main

CELLS = Path(__file__).with_name("feb62f8") / "cells"
LEAKY = "kept = []\ndef step(state):\n    kept.append(bytearray(2048))\n"
LEAKY_TEST = "import ctypes\nmalloc = ctypes.CDLL(None).malloc\ndef test_it():\n    malloc(20480)\n"
BUILT = ("--probe", "ujson_big_int", "--backend", "local")
COMMANDS = {
    "check": ("check", "leaky.py"),
    "run": ("run", "ujson==5.4.0", *BUILT),
    "run --dry-run": ("run", "ujson==5.4.0", *BUILT, "--dry-run"),
    "bisect": ("bisect", "ujson>=5.3,<=5.4", *BUILT),
    "explain": ("explain", "ujson==5.4.0", *BUILT),
    "hunt": ("hunt", "--tests", "test_leaky.py"),
    "watch": ("watch", "--", "true"),
    "report": ("report", CELLS, "--out", "site"),
    "compare": ("compare", CELLS, "leakmatrix-results"),
    "audit": ("audit", "pins.txt", "--results", CELLS),
    "list": ("list", "ujson"),
}
# Their keys are data: names of packages, or step numbers.
MAPPINGS = {"packages", "detailed", "differences"}
# Which counters moved, and which experiments ran, differs from run to run.
MEASURED = {"samples"}


def flags():
    context = click.Context(main)
    return {
        name: {
            " ".join(option.opts) if isinstance(option, click.Option) else f"argument {place}": _shape(option)
            for place, option in enumerate(main.get_command(context, name).params)
        }
        for name in main.list_commands(context)
    }


def _shape(option):
    return {
        "required": option.required,
        "takes_value": not getattr(option, "is_flag", False),
        "repeatable": option.multiple or option.nargs == -1,
        "choices": list(getattr(option.type, "choices", ())),
    }


def json_keys(folder):
    (folder / "leaky.py").write_text(LEAKY)
    (folder / "test_leaky.py").write_text(LEAKY_TEST)
    (folder / "pins.txt").write_text("orjson==3.0.1\nnumpy==1.14.0\n")
    printed = {}
    for name, (verb, *rest) in COMMANDS.items():
        command = [sys.executable, "-m", "leakmatrix", verb, "--json", *map(str, rest)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
        assert done.stdout, done.stderr
        printed[name] = {"status": done.returncode, "keys": sorted(set(_key_paths(json.loads(done.stdout))))}
    return printed


def _key_paths(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from _key_paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            if key not in MEASURED and not (key in MAPPINGS and isinstance(item, dict)):
                yield from _key_paths(item, f"{path}.{key}")


def frame(cells):
    import leakmatrix

    table = leakmatrix.load(cells)
    return {
        "types": table.dtypes.map(lambda kind: kind.kind).to_dict(),
        "rows": json.loads(table.to_json(orient="records")),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps({"flags": flags(), "json": json_keys(Path(scratch)), "frame": frame(sys.argv[1])}, indent=1))
