"""The one way in to a pin file. It asks no index, so `audit` can use it offline."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matrix.errors import UsageError
from matrix.plan.pins import poetry_lock, pylock, requirements_txt, uv_lock
from matrix.plan.pins.files import read_content
from matrix.plan.pins.model import PinFile

# By a key at the top, since a copy from an older commit is often called old.lock or just old.
_FORMATS: dict[str, Callable[[Path, dict[str, Any]], PinFile]] = {
    "lock-version": pylock.read,
    "metadata": poetry_lock.read,
    "version": uv_lock.read,
}
_OTHER_FORMAT = "Give a requirements file, pylock.toml, uv.lock or poetry.lock."
_AGAIN = "Restore it from version control, or lock the project again."


def read_pin_file(path: Path) -> PinFile:
    content = read_content(path)
    if b"[[package" not in content and path.suffix.lower() not in (".toml", ".lock"):
        return requirements_txt.read(path, content)
    try:
        text = content.decode("utf-8-sig")
        table = tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: not UTF-8 text", "Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        if "[[package" not in text:
            if path.suffix.lower() == ".lock" and "==" in text:  # as Rye and some pip-compile users name theirs
                return requirements_txt.read(path, content)
            raise UsageError(f"{path}: not valid TOML: {error}", _OTHER_FORMAT) from error
        raise UsageError(f"{path}: cut off or damaged{_last_entry(text, error)}: {error}", _AGAIN) from error
    for key, read in _FORMATS.items():
        if key in table:
            return read(path, table)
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
