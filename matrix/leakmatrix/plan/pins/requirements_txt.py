"""pip's requirements format, read by pip's own parser as pip-requirements-parser packages it."""

import re
import tempfile
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from packaging.utils import canonicalize_name, parse_wheel_filename

from leakmatrix.errors import UsageError
from leakmatrix.plan.pins.files import read_content
from leakmatrix.plan.pins.model import Pin, PinFile, bare_address, without_addresses
from leakmatrix.text import one_line

MOST_FILES = 100
MOST_LINES = 50_000
# The format has no field for it, but pip-compile and uv say it in their opening comment.
_WRITTEN_FOR = re.compile(rb"^#.*(?:pip-compile with [Pp]ython |uv pip compile.* --python-version[ =])(\d\.\d+)", re.M)


def read(path: Path, content: bytes) -> PinFile:
    reading = _Reading()
    reading.add(path, content, is_constraint=False)
    header = _WRITTEN_FOR.search(content[:1000])
    stated = next((pin for pin in reading.pins if pin.name == "python"), None)
    return PinFile(
        path=path,
        pins=tuple(pin for pin in reading.pins if pin.name != "python"),
        requires_python=stated.specifier if stated else "",
        python=(stated.version if stated else None) or (header[1].decode() if header else ""),
        indexes=tuple(reading.indexes),
    )


def read_list(path: Path, entries: list[str]) -> PinFile:
    """Entries in pip's format that another kind of file holds. Their line numbers are not known."""
    reading = _Reading(unnumbered=path)
    if entries:
        reading.add(path, "\n".join(entries).encode(), is_constraint=False)
    return PinFile(path=path, pins=tuple(reading.pins))


class _Reading:
    def __init__(self, unnumbered: Path | None = None) -> None:
        self._unnumbered = unnumbered
        self.pins: list[Pin] = []
        self.indexes: list[tuple[str, str]] = []
        self._seen: set[Path] = set()

    def add(self, path: Path, content: bytes, is_constraint: bool) -> None:
        """Includes are followed here, since the library would follow a loop for ever."""
        self._seen.add(path.resolve())
        if len(self._seen) > MOST_FILES:
            raise UsageError(f"{path}: more than the limit of {MOST_FILES} files are included")
        parsed = _parse(path, content)
        for line in parsed.invalid_lines:
            raise _not_a_requirement(path, self._where(path, line), line.line)
        self.pins += [_pin(each, self._where(path, each), is_constraint) for each in parsed.requirements]
        for line in parsed.options:
            where, options = self._where(path, line), line.options
            named = [options.get("index_url"), *options.get("extra_index_urls", ()), *options.get("find_links", ())]
            self.indexes += [(where, bare_address(address)) for address in named if address]
            for kind in ("requirements", "constraints"):
                for included in options.get(kind, ()):
                    if "://" in included:
                        raise UsageError(f"{where}: includes a URL", "Download that file and name the copy.")
                    if (other := path.parent / included).resolve() not in self._seen:
                        self.add(other, read_content(other), is_constraint or kind == "constraints")

    def _where(self, path: Path, line: Any) -> str:
        return str(path) if path == self._unnumbered else f"{path}, line {line.line_number}"


def _parse(path: Path, content: bytes) -> Any:
    from pip_requirements_parser import RequirementsFile

    if content.count(b"\n") > MOST_LINES:
        raise UsageError(f"{path}: longer than the limit of {MOST_LINES:,} lines")
    try:
        with tempfile.NamedTemporaryFile() as copy:  # the library takes only a file's name
            copy.write(content)
            copy.flush()
            return RequirementsFile.from_file(copy.name)
    except (UnicodeError, LookupError) as error:
        raise UsageError(f"{path}: not UTF-8 text", "Save it as UTF-8.") from error
    except OSError:
        raise
    except Exception as error:  # its text may quote a line with a password
        raise UsageError(f"{path}: not a requirements file") from error


def _not_a_requirement(path: Path, where: str, text: str) -> UsageError:
    if "\0" in text:
        return UsageError(f"{path}: not UTF-8 text", "Save it as UTF-8.")
    return UsageError(
        f"{where}: {one_line(without_addresses(text), 80)!r} is not a requirement",
        "Write pip's format, with lines such as numpy==1.19.5. `pip freeze` writes it.",
    )


def _pin(entry: Any, where: str, is_constraint: bool) -> Pin:
    specifiers = list(entry.specifier or ())
    exact = [each.version for each in specifiers if each.operator in ("==", "===") and "*" not in each.version]
    location = entry.link.url if entry.link else ""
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
        origin=_origin(location),
    )


def _origin(location: str) -> Literal["index", "project", "git", "path", "URL"]:
    if not location:
        return "index"
    if location.rstrip("/") in (".", "file:."):
        return "project"
    scheme = urlsplit(location).scheme
    return "git" if scheme.startswith("git") else "path" if scheme in ("", "file") else "URL"
