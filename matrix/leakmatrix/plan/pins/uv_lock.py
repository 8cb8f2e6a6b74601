"""uv.lock. What applies is what `uv sync` installs, and uv itself is asked what that is."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from leakmatrix.catalogue.tables import read_toml
from leakmatrix.errors import UsageError
from leakmatrix.plan.index_address import bare_address
from leakmatrix.plan.pins import requirements_txt
from leakmatrix.plan.pins.pin_file import TEST_GROUPS, Origin, Pin, PinFile, without_addresses
from leakmatrix.plan.pins.tables import checked, entries_as, newer_format, specifier_text
from leakmatrix.text import one_line

NEWEST_VERSION = 1
EXPORT_SECONDS = 120
_SCRIPT = "script.py"


class _Package(Struct, rename="kebab"):
    name: str
    source: dict[str, str]
    version: str | None = None
    optional_dependencies: dict[str, Any] = {}
    dev_dependencies: dict[str, Any] = {}
    default_groups: list[str] | str = field(default_factory=lambda: ["dev"])
    sdist: dict[str, Any] = {}
    wheels: list[dict[str, Any]] = []


def read(path: Path, table: dict[str, Any], text: str) -> PinFile:
    if table["version"] != NEWEST_VERSION:
        raise newer_format(path, "the lock's version", table["version"], str(NEWEST_VERSION))
    packages = entries_as(path, table.get("package", []), _Package)
    root = next((each for each in packages if "." in map(each.source.get, ("editable", "virtual"))), None)
    last, manifest = packages[-1], table["manifest"] if isinstance(table.get("manifest"), dict) else {}
    # Entries are in the order of the alphabet, so a file that was cut between two may lack the project's own.
    if not (root or manifest) or ("registry" in last.source and not (last.sdist or last.wheels)):
        raise UsageError(f"{path}: cut off in or after the entry for {last.name[:80]}", "Run `uv lock` again.")
    files = _stand_ins(path, text, root, manifest)
    whole = [] if root else [f"--script={_SCRIPT}" if _SCRIPT in files else "--all-packages"]
    usual, with_tests = _export(path, files, whole), []
    if root and (for_tests := _test_options(root)):
        with suppress(UsageError):  # they may be declared to conflict with the default groups
            with_tests = _export(path, files, for_tests)
    pins: list[Pin] = []
    for package in packages:
        pin = checked(_pin(path, package))
        chosen, for_test = ([replace(pin, markers=m) for m in _markers(pin, each)] for each in (usual, with_tests))
        chosen += [replace(each, is_for_tests=True) for each in for_test if each not in chosen]
        pins += chosen or [replace(pin, is_optional=True)]
    return PinFile(path=path, pins=tuple(pins), requires_python=specifier_text(path, table.get("requires-python", "")))


def _stand_ins(path: Path, text: str, root: _Package | None, manifest: dict[str, Any]) -> dict[str, str]:
    """The lock, and the least that uv wants beside it. The real file may be of another commit, or not at hand."""
    if not (root or "members" in manifest):
        return {f"{_SCRIPT}.lock": text, _SCRIPT: "# /// script\n# ///\n"}
    groups = root.dev_dependencies if root else manifest.get("dependency-groups", {})
    real = path.with_name("pyproject.toml")
    default = read_toml(real).get("tool", {}).get("uv", {}).get("default-groups") if real.is_file() else None
    if default is None:  # only a recent uv records them in the lock
        default = root.default_groups if root else ["dev"]
    lines = ["[project]", f"name = {json.dumps(root.name)}", 'version = "0"'] if root else ["[tool.uv.workspace]"]
    lines += ["[dependency-groups]", *(f"{json.dumps(name)} = []" for name in groups), "[tool.uv]"]
    lines += [f"default-groups = {json.dumps([name for name in groups if default == 'all' or name in default])}"]
    return {"uv.lock": text, "pyproject.toml": "\n".join(lines)}


def _test_options(root: _Package) -> list[str]:
    groups = [f"--group={name}" for name in TEST_GROUPS if name in root.dev_dependencies]
    return groups + [f"--extra={name}" for name in TEST_GROUPS if name in root.optional_dependencies]


def _export(path: Path, files: dict[str, str], options: Sequence[str]) -> list[Pin]:
    """In a folder of its own: nothing is resolved, built or downloaded."""
    from uv import find_uv_bin

    command = [find_uv_bin(), "export", "--frozen", "--offline", "--no-config", "--no-cache", "--no-hashes", *options]
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        variables = {"UV_NO_WRAP": "1"}
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, timeout=EXPORT_SECONDS)
    if done.returncode:
        cause = re.findall(r"(?:error|cause): (.*)", os.fsdecode(done.stderr).replace(f"{folder}/", ""))[-1:]
        problem = f"{path}: uv cannot read it: {one_line(without_addresses(' '.join(cause)))}"
        raise UsageError(problem, "If the file was cut off, run `uv lock` again.")
    return list(requirements_txt.read_list(path, done.stdout.decode().splitlines()).pins)


def _markers(pin: Pin, exported: list[Pin]) -> list[tuple[str, ...]]:
    """Those of each exported line that stands for this entry."""
    if pin.folder:
        return [each.markers for each in exported if each.folder == pin.folder]
    named = [each for each in exported if each.name == pin.name]
    return [each.markers for each in named if pin.origin != "index" or each.version == pin.version]


def _pin(path: Path, package: _Package) -> Pin:
    source = package.source
    folder = source.get("editable") or source.get("directory") or source.get("virtual") or ""
    return Pin(
        name=package.name,
        version=package.version,
        where=str(path),
        origin="project" if folder else _origin(source),
        folder=folder and os.path.normpath(folder),
        index=bare_address(source.get("registry", "")),
    )


def _origin(source: dict[str, str]) -> Origin:
    return "index" if "registry" in source else "git" if "git" in source else "URL" if "url" in source else "path"
