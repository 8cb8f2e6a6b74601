"""pip's requirements format, read by pip's own parser as pip-requirements-parser packages it."""

import os
import re
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from packaging.utils import canonicalize_name, parse_wheel_filename

from leakmatrix.errors import UsageError
from leakmatrix.plan.index_address import bare_address
from leakmatrix.plan.pins.files import read_text
from leakmatrix.plan.pins.pin_file import Origin, Pin, PinFile, without_addresses
from leakmatrix.text import one_line

MOST_FILES = 100
MOST_LINES = 50_000
# The format has no field for it, but pip-compile and uv say it in their opening comment.
_WRITTEN_FOR = re.compile(r"^#.*(?:pip-compile with [Pp]ython |uv pip compile.* --python-version[ =])(\d\.\d+)", re.M)

# The library leaves out these two parts of pip's format.
_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")
_BUILD_SETTING = re.compile(r"""(?<=\s)(--config-settings?[ =]|-C ?)("[^"\n]*"|'[^'\n]*'|\S)+""")


def read(path: Path, text: str) -> PinFile:
    reading = _Reading()
    reading.add(path, text, is_constraint=False)
    header = _WRITTEN_FOR.search(text[:1000])
    stated = next((pin for pin in reading.pins if pin.name == "python"), None)
    return PinFile(
        path=path,
        pins=tuple(pin for pin in reading.pins if pin.name != "python"),
        requires_python=stated.specifier if stated else "",
        python=(stated.version if stated else None) or (header[1] if header else ""),
        indexes=tuple(reading.indexes),
    )


def read_list(path: Path, entries: list[str]) -> PinFile:
    """Entries in pip's format that another kind of file holds. Their line numbers are not known."""
    reading = _Reading(unnumbered=path)
    if entries:
        reading.add(path, "\n".join(entries), is_constraint=False)
    return PinFile(path=path, pins=tuple(reading.pins))


class _Reading:
    def __init__(self, unnumbered: Path | None = None) -> None:
        self._unnumbered = unnumbered
        self.pins: list[Pin] = []
        self.indexes: list[tuple[str, str]] = []
        self._seen: set[tuple[Path, bool]] = set()  # a file can be both constraints and requirements

    def add(self, path: Path, text: str, is_constraint: bool) -> None:
        """Includes are followed here, since the library would follow a loop for ever."""
        self._seen.add((path.resolve(), is_constraint))
        if len(self._seen) > MOST_FILES:
            raise UsageError(f"{path}: more than the limit of {MOST_FILES} files are included")
        parsed = _parse(path, text)
        for line in parsed.invalid_lines:  # quoted as it is written, without the values of its variables
            raise _not_a_requirement(self._where(path, line), text.splitlines()[line.line_number - 1])
        self.pins += [_pin(each, self._where(path, each), is_constraint) for each in parsed.requirements]
        for line in parsed.options:
            where, options = self._where(path, line), line.options
            named = [options.get("index_url"), *options.get("extra_index_urls", ()), *options.get("find_links", ())]
            self.indexes += [(where, bare_address(address)) for address in named if address]
            for kind in ("requirements", "constraints"):
                for included in options.get(kind, ()):
                    if "://" in included:
                        raise UsageError(f"{where}: includes a URL", "Download that file and name the copy.")
                    other, as_constraints = path.parent / included, kind == "constraints"
                    if (other.resolve(), as_constraints) not in self._seen:
                        self.add(other, read_text(other), as_constraints)

    def _where(self, path: Path, line: Any) -> str:
        return str(path) if path == self._unnumbered else f"{path}, line {line.line_number}"


def _parse(path: Path, text: str) -> Any:
    from pip_requirements_parser import RequirementsFile

    if text.count("\n") > MOST_LINES:
        raise UsageError(f"{path}: longer than the limit of {MOST_LINES:,} lines")
    text = _VARIABLE.sub(lambda found: os.environ.get(found[1]) or found[0], _BUILD_SETTING.sub("", text))
    try:
        with tempfile.NamedTemporaryFile() as copy:  # the library takes only a file's name
            copy.write(text.encode("utf-8-sig"))  # the mark outranks any "coding:" comment
            copy.flush()
            return RequirementsFile.from_file(copy.name)
    except OSError:
        raise
    except Exception as error:  # its text may quote a line with a password
        raise UsageError(f"{path}: not a requirements file") from error


def _not_a_requirement(where: str, text: str) -> UsageError:
    if unset := [name for name in _VARIABLE.findall(text) if not os.environ.get(name)]:
        return UsageError(f"{where}: the variable {unset[0]} is not set")
    return UsageError(
        f"{where}: {one_line(without_addresses(text), 80)!r} is not a requirement",
        "Write pip's format, with lines such as numpy==1.19.5. `pip freeze` writes it.",
    )


def _pin(entry: Any, where: str, is_constraint: bool) -> Pin:
    specifiers = list(entry.specifier or ())
    exact = [each.version for each in specifiers if each.operator in ("==", "===") and "*" not in each.version]
    location = entry.link.url if entry.link else ""
    origin = _origin(location)
    name = canonicalize_name(entry.name) if entry.name else bare_address(location).rpartition("/")[2]
    if entry.link and entry.link.is_wheel and not exact:
        exact = [str(parse_wheel_filename(entry.link.filename)[1])]
    return Pin(
        name=name,
        version=exact[0] if len(exact) == 1 else None,
        where=where,
        specifier="" if len(exact) == 1 else ",".join(sorted(map(str, specifiers))),
        extras=tuple(sorted(entry.extras)),
        markers=(str(entry.marker),) if entry.marker else (),
        is_constraint=is_constraint,
        origin=origin,
        folder=os.path.normpath(location.removeprefix("file:")) if origin == "project" else "",
    )


def _origin(location: str) -> Origin:
    if not location:
        return "index"
    scheme = urlsplit(location).scheme
    if (not scheme or location.startswith("file:.")) and not location.endswith((".whl", ".gz", ".zip")):
        return "project"
    return "git" if scheme.startswith("git") else "path" if scheme in ("", "file") else "URL"
