"""The releases that a project uses: from a requirements file, or from this environment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote

from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename

from matrix.errors import UsageError
from matrix.text import one_line

MOST_BYTES = 4 << 20
MOST_FILES = 100
_COMMENT = re.compile(r"(?:^|\s)#.*")
_INCLUDE = re.compile(r"(?:--requirement|--constraint|-r|-c)[\s=]*(.*)")
_EDITABLE = re.compile(r"(?:--editable|-e)[\s=]*")
_OPTIONS = re.compile(r"\s--?[A-Za-z].*")
_LOCATION = re.compile(r"[./~]|\$\{|[\w+]+:[/\\]|[\w.-]+[/\\]|[^\s@]+\.(?:whl|zip|tar\.gz)(?:\s|;|$)")


@dataclass(frozen=True)
class Pin:
    name: str
    version: str | None  # None if the line allows more than one release


def installed_pins() -> list[Pin]:
    pins = {Pin(one.name, one.version) for one in metadata.distributions() if one.metadata["Name"]}
    return sorted(pins, key=lambda pin: pin.name.lower())


def pins_in(path: Path) -> list[Pin]:
    """Markers are not evaluated: the file may be meant for another machine or Python than this one."""
    return list(dict.fromkeys(_pins(path, set())))


def _pins(path: Path, seen: set[Path]) -> Iterator[Pin]:
    if path.resolve() in seen:
        return
    seen.add(path.resolve())
    if len(seen) > MOST_FILES:
        raise UsageError(f"{path}: more than the limit of {MOST_FILES} files are included")
    for number, line in _logical_lines(_read(path)):
        if include := _INCLUDE.fullmatch(line):
            if "://" in include[1]:
                raise UsageError(f"{path}, line {number}: includes a URL", "Download that file and name the copy.")
            yield from _pins(path.parent / include[1].strip("\"'"), seen)
        elif editable := _EDITABLE.match(line):
            yield _located(line[editable.end() :])
        elif not line.startswith("-"):
            try:
                yield _pin(_OPTIONS.sub("", line).strip())
            except (ValueError, RecursionError) as error:
                raise UsageError(
                    f"{path}, line {number}: {one_line(line, 80)!r} is not a requirement",
                    "audit reads pip's format, with lines such as numpy==1.19.5. `pip freeze` writes it.",
                ) from error


def _read(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise UsageError(f"{path}: larger than the limit of {MOST_BYTES >> 20} MiB for a requirements file")
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: not UTF-8 text", "Save it as UTF-8.") from error
    if "\0" in text:
        raise UsageError(f"{path}: not UTF-8 text", "Save it as UTF-8.")
    return text


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    parts: list[str] = []
    for number, raw in enumerate([*text.splitlines(), ""], 1):
        line = _COMMENT.sub("", raw).rstrip()
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if whole := " ".join("".join(parts).split()):
                yield number - len(parts) + 1, whole
            parts = []


def _pin(text: str) -> Pin:
    if _LOCATION.match(text):
        return _located(text)
    requirement = Requirement(text)
    if requirement.url:
        return Pin(requirement.name, _located(requirement.url).version)
    exact = [one.version for one in requirement.specifier if one.operator in ("==", "===") and "*" not in one.version]
    return Pin(requirement.name, exact[0] if len(exact) == 1 else None)


def _located(location: str) -> Pin:
    """A path or URL pins a release only if it is a wheel's. The rest of a URL is dropped: it can hold a password."""
    address = re.split(r"[#?;]", location)[0].strip().rstrip("/")
    file = unquote(address.rpartition("/")[2])
    try:
        name, version, _, _ = parse_wheel_filename(file)
    except ValueError:
        egg = re.search(r"[#&]egg=([\w.-]+)", location)
        return Pin(egg[1] if egg else file.rpartition("@")[2] if address.count("/") == 2 else file, None)
    return Pin(name, str(version))
