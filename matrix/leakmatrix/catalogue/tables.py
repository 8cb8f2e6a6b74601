"""Reading the text and TOML that people write, with errors that say what is wrong."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from leakmatrix.catalogue.spelling import did_you_mean
from leakmatrix.errors import UsageError

MAX_FILE_BYTES = 1 << 20
Seconds = Annotated[float, msgspec.Meta(gt=0, le=365 * 86400)]
T = TypeVar("T")


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        # Opening a named pipe would wait for ever.
        if not path.is_file():
            raise UsageError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
        with path.open("rb") as stream:
            content = stream.read(limit + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    if len(content) > limit:
        raise UsageError(f"{path}: larger than the limit of {limit >> 20} MiB")
    return content


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), str(path))


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: not UTF-8 text", "Save it as UTF-8.") from error


def parse_toml(text: str, where: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{where}: not valid TOML: {error}") from error


def convert(table: object, shape: type[T], where: str) -> T:
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        unknown = re.match(r"Object contains unknown field `(.*?)`", str(error))
        if not unknown:
            raise UsageError(f"{where}: {str(error).replace('`$.', '`')}") from error
        shapes = msgspec.json.schema(shape)["$defs"].values()
        keys = sorted({key for each in shapes for key in each.get("properties", ())} - {unknown[1]})
        advice = did_you_mean(unknown[1], keys, f"The keys are {', '.join(keys)}.")
        raise UsageError(f"{where}: unknown key {unknown[1]!r}", advice) from error
