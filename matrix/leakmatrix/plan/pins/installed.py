"""What is installed for an interpreter."""

import ast
import platform
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name

from leakmatrix.errors import UsageError
from leakmatrix.plan.pins.pin_file import Pin

MOST_SECONDS = 20
# It runs on Python 2.7 too, and imports nothing that a file in the current folder could replace.
_QUESTION = (
    "import sys; name = sys.subversion[0] if sys.version_info[0] < 3 else sys.implementation.name;"
    "sys.stdout.write('\\n' + repr((name.lower(), sys.version.split()[0], sys.path)))"
)


def installed_here() -> list[Pin]:
    return _installed(sys.implementation.name, platform.python_version(), sys.path)


def installed_for(interpreter: Path) -> list[Pin]:
    """It is asked only where its packages are, so it needs no pip and imports none of them."""
    command = [str(interpreter), "-c", _QUESTION]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=MOST_SECONDS, check=True)
        implementation, version, folders = ast.literal_eval(done.stdout.splitlines()[-1].decode())
    except (OSError, subprocess.SubprocessError, IndexError, SyntaxError, TypeError, ValueError) as error:
        advice = "Give the interpreter of an environment, such as .venv/bin/python."
        raise UsageError(f"{interpreter} did not answer as a Python interpreter", advice) from error
    return _installed(implementation, version, [folder for folder in folders if folder])


def _installed(implementation: str, version: str, folders: list[str]) -> list[Pin]:
    """Of two releases of one package, the first on the path is the one that is imported."""
    pins = {"python": Pin(name="python", version=version)} if implementation == "cpython" else {}
    for distribution in metadata.distributions(path=folders):
        fields = distribution.metadata
        if "Name" in fields and "Version" in fields:
            name = canonicalize_name(fields["Name"])
            is_checkout = '"vcs_info"' in (distribution.read_text("direct_url.json") or "")
            pins.setdefault(name, Pin(name=name, version=None if is_checkout else fields["Version"]))
    return [pins[name] for name in sorted(pins)]
