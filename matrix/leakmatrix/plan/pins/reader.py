"""The one way in to a pin file. It asks no index, so `audit` can use it offline."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from leakmatrix.errors import UsageError
from leakmatrix.plan.pins import (
    conda_environment,
    pipfile_lock,
    poetry_lock,
    pylock,
    pyproject,
    requirements_txt,
    uv_lock,
)
from leakmatrix.plan.pins.files import read_text
from leakmatrix.plan.pins.pin_file import PinFile

_Reader = Callable[[Path, dict[str, Any], str], PinFile]  # the file, its table and its text
_TOML_TABLE = re.compile(r"\[\[package|^\[(project|build-system|dependency-groups|tool\.)", re.M)
# By a key at the top, since a copy from an older commit is often called old.lock or just old.
_FORMATS: dict[str, _Reader] = {
    "lock-version": pylock.read,
    "metadata": poetry_lock.read,
    "version": uv_lock.read,
}
_OTHER_FORMAT = "Give a requirements file, pylock.toml, uv.lock, poetry.lock or Pipfile.lock."
_AGAIN = "Restore it from version control, or lock the project again."


def read_pin_file(path: Path) -> PinFile:
    """A file that an environment can be built from."""
    text = read_text(path)
    if conda_environment.is_one(path, text):
        advice = "Give that environment's interpreter with --python, or the output of `pip list --format=freeze` in it."
        raise UsageError(f"{path}: lists conda packages, and pins are installed from a Python index", advice)
    file = _read(path, text, _FORMATS)
    if file.lacking:
        raise UsageError(f"{path}: needs {file.lacking}", "Put that beside it, or export a requirements file.")
    return file


def read_any_file(path: Path) -> PinFile:
    """Also pyproject.toml and environment.yml, which say what a project uses, but not all that it takes to build."""
    text = read_text(path)
    if conda_environment.is_one(path, text):
        return conda_environment.read(path, text)
    return _read(path, text, _FORMATS | dict.fromkeys(pyproject.KEYS, pyproject.read))


def _read(path: Path, text: str, formats: dict[str, _Reader]) -> PinFile:
    if text.lstrip().startswith("{"):
        return pipfile_lock.read(path, text)
    if not _TOML_TABLE.search(text) and path.suffix.lower() not in (".toml", ".lock"):
        return requirements_txt.read(path, text)
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        if "[[package" not in text:
            if path.suffix.lower() == ".lock" and "==" in text:  # as Rye and some pip-compile users name theirs
                return requirements_txt.read(path, text)
            raise UsageError(f"{path}: not valid TOML: {error}", _OTHER_FORMAT) from error
        raise UsageError(f"{path}: cut off or damaged{_last_entry(text, error)}: {error}", _AGAIN) from error
    for key, read in formats.items():
        if key in table and (key in _FORMATS or "package" not in table):
            return read(path, table, text)
    if "package" in table:  # Poetry writes its [metadata] last
        raise UsageError(f"{path}: cut off{_last_entry(text, None)}: it has no [metadata] table", _AGAIN)
    raise UsageError(f"{path}: not a lock file", _OTHER_FORMAT)


def _last_entry(text: str, error: BaseException | None) -> str:
    """Names the entry in which the text stops making sense."""
    number = str(error).rpartition("(at line ")[2].partition(",")[0]
    lines = text.splitlines()[: int(number) if number.isdecimal() else None]
    for line in reversed(lines):
        if line.startswith("name = ") and line.count('"') == 2:
            return " in or after the entry for " + line.split('"')[1][:80]
    return ""
