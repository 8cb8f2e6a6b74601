"""A target as typed: a package, and which of its releases."""

import os
import re
from dataclasses import dataclass
from functools import cache

from packaging.specifiers import InvalidSpecifier, Specifier, SpecifierSet
from packaging.version import Version

from leakmatrix.catalogue.frameworks import CPYTHON, FREE_THREADED_CPYTHON, Entry, Package, find_package
from leakmatrix.catalogue.names import parse_version, unknown_release
from leakmatrix.catalogue.probes import COMMENT_MARKS
from leakmatrix.errors import UsageError

MAX_CHARACTERS = 1000
_TARGET = re.compile(r"([A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?)\s*(\[[^\]]*\])?\s*([\w\s.,*+!<>=~@()-]*)", re.ASCII)
_CLAUSE = re.compile(r"(===|==|!=|<=|>=|~=|<|>|=|@|)\s*(.*?)(\.\*)?", re.DOTALL)
_FREE_THREADED = re.compile(r"(?<=[\d*])t\b")
_EXAMPLES = "Write it like mxnet-mkl==1.3.1, 'torch>=1.8,<2' or 'openvino==2019 R2', or give a wheel file."


@dataclass(frozen=True)
class Target:
    text: str
    package: Package
    versions: SpecifierSet
    exact: Version | None = None  # set if it names one release

    def __contains__(self, entry: Entry) -> bool:
        return entry.package.name == self.package.name and self.versions.contains(entry.version, prereleases=True)

    @property
    def listed(self) -> list[Entry]:
        """Its releases among the catalogue's."""
        return [entry for entry in self.package.entries if entry in self]


@cache
def parse_target(text: str) -> Target:
    if text.strip().endswith(tuple(COMMENT_MARKS)) and os.path.isfile(text):
        raise UsageError(f"{text} is a probe, not a target", f"Name a package, and add --probe {text}.")
    if _is_pin_file(text.strip()):
        advice = f"To measure its pins, use -r {text}. To compare two such files, use `bisect --good OLD --bad NEW`."
        raise UsageError(f"{text} is a file, not a target", advice)
    found = _TARGET.fullmatch(text.strip()) if len(text) <= MAX_CHARACTERS else None
    if not found:
        raise UsageError(f"{text[:80]!r} is not a target", _EXAMPLES)
    name, extras, rest = found.groups()
    if extras:
        raise UsageError(f"{text!r}: a target has no extras", f"Name what {extras} installs with --with.")
    package = find_package(name)
    if package in (CPYTHON, FREE_THREADED_CPYTHON) and _FREE_THREADED.search(rest):
        package, rest = FREE_THREADED_CPYTHON, _FREE_THREADED.sub("", rest)
    clauses = [_clause(package, part.strip(), text) for part in rest.strip("()").split(",") if part.strip()]
    is_exact = len(clauses) == 1 and clauses[0].operator == "==" and not clauses[0].version.endswith("*")
    versions = SpecifierSet(",".join(map(str, clauses)))
    return Target(text.strip(), package, versions, Version(clauses[0].version) if is_exact else None)


def _is_pin_file(text: str) -> bool:
    """A file with no suffix may only share a package's name."""
    return text.lower().endswith((".txt", ".lock", ".toml")) or ("." in text and os.path.isfile(text))


def _clause(package: Package, text: str, target: str) -> Specifier:
    found = _CLAUSE.fullmatch(text)
    assert found
    operator, typed, wildcard = found.groups("")
    if not typed:
        raise UsageError(f"{target!r}: no version follows {operator!r}", _EXAMPLES)
    version = typed if wildcard else parse_version(package, typed)
    if not version:
        error = unknown_release(package, typed, [entry.release for entry in package.entries])
        raise UsageError(f"{target!r}: {typed!r} is not a version", error.advice or _EXAMPLES)
    try:
        return Specifier(f"{'==' if operator in ('', '=', '@', '===') else operator}{version}{wildcard}")
    except InvalidSpecifier as error:
        raise UsageError(f"{target!r}: {text!r} is not a range of versions", _EXAMPLES) from error
