"""conda's environment.yml, with its pip section, and the list of `conda list --explicit`."""

import re
from pathlib import Path

import msgspec
from msgspec import Struct
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from leakmatrix.errors import UsageError
from leakmatrix.plan.pins import requirements_txt
from leakmatrix.plan.pins.pin_file import Pin, PinFile, without_addresses
from leakmatrix.text import one_line

MOST_BYTES = 256 << 10  # some 5,000 entries; the YAML parser is slow
# `conda env export --no-builds` writes numpy=1.26.4, which to conda is 1.26.4.*
_WHOLE_VERSION = re.compile(r"(\d+\.\d+\.\d+[\w.]*)\.\*")

_FILE = re.compile(r"(?m)^[^#\n]*/([^/\s]+)-([^-/\s]+)-[^-/\s]+\.(?:conda|tar\.bz2)")


class _File(Struct):
    dependencies: list[str | dict[str, list[str] | str]]


def is_one(path: Path, text: str) -> bool:
    return path.suffix.lower() in (".yml", ".yaml") or bool(re.search(r"(?m)^(dependencies:|@EXPLICIT)", text))


def read(path: Path, text: str) -> PinFile:
    if re.search(r"(?m)^@EXPLICIT", text):
        pins = [
            Pin(name=canonicalize_name(name), version=version, where=str(path)) for name, version in _FILE.findall(text)
        ]
        return PinFile(path=path, pins=tuple(pins))
    pins = []
    for_pip: list[str] = []
    for entry in _parse(path, text).dependencies:
        if isinstance(entry, str):
            pins.append(_pin(path, entry))
        elif set(entry) == {"pip"}:
            for_pip += entry["pip"] if isinstance(entry["pip"], list) else filter(None, [entry["pip"]])
        else:  # micromamba's `sel(linux): numpy`
            pins += [_pin(path, spec) for spec in entry.values() if isinstance(spec, str)]
    for_pip = [entry for entry in for_pip if entry.strip() != "--no-deps"]  # common here, though not in pip's format
    return PinFile(path=path, pins=(*pins, *requirements_txt.read_list(path, for_pip).pins))


def _parse(path: Path, text: str) -> _File:
    import yaml

    if len(text) > MOST_BYTES:
        raise UsageError(f"{path}: larger than the limit of {MOST_BYTES >> 10} KiB for an environment file")
    try:
        return msgspec.convert(yaml.load(text, yaml.BaseLoader), _File)  # which makes only text, lists and tables
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a password
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UsageError(f"{path}{line}: not valid YAML: {error.problem}") from error
    except yaml.YAMLError as error:
        raise UsageError(f"{path}: not UTF-8 text", "Save it as UTF-8.") from error
    except (msgspec.ValidationError, RecursionError) as error:
        raise UsageError(f"{path}: not a conda environment file: {error}", "`conda env export` writes one.") from error


def _pin(path: Path, entry: str) -> Pin:
    from rattler import MatchSpec
    from rattler.exceptions import InvalidMatchSpecError

    try:
        spec = MatchSpec(entry)
    except InvalidMatchSpecError as error:
        shown = one_line(without_addresses(entry), 80)
        raise UsageError(f"{path}: {shown!r} is not a conda package", "Write it like numpy=1.26.4.") from error
    name, allowed = canonicalize_name(spec.name.normalized), spec.version or ""
    if whole := _WHOLE_VERSION.fullmatch(allowed) or re.fullmatch(r"==([^,|*]+)", allowed):
        return Pin(name=name, version=whole[1], where=str(path))
    try:
        specifier = str(SpecifierSet(f"=={allowed}" if allowed[:1].isdigit() else allowed))
    except InvalidSpecifier:  # conda's alternatives, or a version that is not Python's
        specifier = ""
    return Pin(name=name, version=None, where=str(path), specifier=specifier)
