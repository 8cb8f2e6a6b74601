"""Finds a probe, script, test or service file, and reads what it declares. It never runs one."""

import ast
import os
import re
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from leakmatrix.agent.languages import LANGUAGES
from leakmatrix.agent.workloads.probe_or_script import is_probe
from leakmatrix.catalogue.declarations import read_declarations, split_block, summary
from leakmatrix.catalogue.model import Handling, Mounts, Probe, Selection
from leakmatrix.catalogue.services import parse_service
from leakmatrix.catalogue.spelling import did_you_mean, fold
from leakmatrix.catalogue.tables import read_bytes, read_text
from leakmatrix.catalogue.workload_files import (
    digest,
    files_of_service,
    files_of_test,
    project_of,
    source_text,
    with_imports,
)
from leakmatrix.errors import UsageError
from leakmatrix.locations import AGENT, PROBES

COMMENT_MARKS = {suffix: language.comment for suffix, language in LANGUAGES.items()}
MODULE_NAME = re.compile(r"[^\W\d]\w*(\.\w+)*(?<!\.py)")


def load_probe(name_or_file: str) -> Probe:
    """A file if there is one by that name, or else the catalogue's probe."""
    path = Path(os.path.expanduser(name_or_file))
    if "::" in name_or_file and not os.path.isfile(path):
        file_name, _, test = name_or_file.partition("::")
        if MODULE_NAME.fullmatch(file_name) and test and not os.path.exists(file_name):
            return _installed_test(file_name, test)
        return _read_test(Path(os.path.expanduser(file_name)), test)
    if os.path.isfile(path) and path.suffix.lower() == ".toml":
        return _read_service(path)
    if os.path.isfile(path) and path.suffix:
        return _read_probe(path)
    known = _catalogue_files()
    for name, file in known.items():
        if fold(name_or_file) in (fold(name), fold(f"{file.parent.name}/{name}")):
            return _read_probe(file)
    if os.path.exists(path):
        return _read_probe(path)  # which says why it is no probe
    beside = [str(file) for file in path.parent.glob("*.py")] if os.path.isdir(path.parent) else []
    problem = f"{path}: no such file" if path.suffix else f"no probe is named {name_or_file!r}, and no file"
    fallback = "`leakmatrix list` shows the catalogue's probes, and `leakmatrix init` writes a new one."
    raise UsageError(problem, did_you_mean(name_or_file, [*known, *beside], fallback))


@cache
def catalogue_probes() -> tuple[Probe, ...]:
    return tuple(_read_probe(file) for file in _catalogue_files().values())


def _catalogue_files() -> dict[str, Path]:
    """A file whose name starts with an underscore is there to be imported."""
    files: dict[str, Path] = {}
    for file in sorted(PROBES.glob("*/[!_.]*")):
        if file.suffix in COMMENT_MARKS and (rival := files.setdefault(fold(file.stem), file)) != file:
            raise UsageError(f"two of the catalogue's probes have the same name: {rival} and {file}", "Rename one.")
    return {file.stem: file for file in files.values()}


def _read_probe(typed: Path) -> Probe:
    path = typed.resolve()
    comment = COMMENT_MARKS.get(path.suffix.lower())
    if not comment:
        advice = f"Give a pytest id, or a file whose name ends in {', '.join(COMMENT_MARKS)} or .toml."
        raise UsageError(f"{typed}: not a probe", advice)
    contents = with_imports(path, [], [path.parent])
    block, rest = split_block(source_text(contents[path], path), comment, str(typed))
    script, settings = read_declarations(block, str(typed))
    is_catalogued = path.parent.parent == PROBES.resolve()
    return Probe(
        name=path.stem,
        path=path,
        files=tuple(contents),
        sha256=digest(contents, path.parent),
        summary=summary(rest, comment),
        operation=settings.operation,
        upstream=settings.upstream,
        complaint=settings.complaint,
        on_purpose=settings.on_purpose,
        requirements=_checked(script.dependencies, typed),
        devices=tuple(dict.fromkeys(settings.devices)),
        budget=settings.budget,
        catalogued=is_catalogued,
        is_program=not is_catalogued and is_script(str(path)),
        requires_python=script.requires_python,
        applies_to=settings.applies_to,
        full=tuple(Selection(target=each) if isinstance(each, str) else each for each in settings.full),
    )


def _read_test(typed: Path, test: str) -> Probe:
    path = typed.resolve()
    if path.suffix != ".py" or not test:
        raise UsageError(f"{typed}::{test}: not a pytest id", "Write it like tests/test_api.py::test_decode[small].")
    root = project_of(path)
    contents = files_of_test(path, root)
    return Probe(
        name=f"{path.relative_to(root)}::{test}",
        path=path,
        files=tuple(contents),
        sha256=digest(contents, root, test),
        operation=f"run of {test}",
        requirements=("pytest",),
        project=root,
        test=test,
    )


def _installed_test(module: str, test: str) -> Probe:
    stand_in, name = AGENT / "workloads" / "installed_tests.py", f"{module}::{test}"
    return Probe(
        name=name,
        path=stand_in,
        files=(stand_in,),
        sha256=digest({}, AGENT, name),
        operation=f"run of {test}",
        requirements=("pytest",),
        test=test,
        module=module,
    )


def _read_service(typed: Path) -> Probe:
    path = typed.resolve()
    service, dependencies = parse_service(read_text(typed), str(typed))
    contents = files_of_service(path, service)
    first, *others = (f"{request.method} {request.path.partition('?')[0]}" for request in service.requests)
    return Probe(
        name=path.stem,
        path=path,
        files=tuple(contents),
        sha256=digest(contents, path.parent),
        operation=f"pass over its {1 + len(others)} requests" if others else first,
        requirements=_checked(dependencies, typed),
        service=service,
    )


def is_script(word: str) -> bool:
    """Whether this names a Python file with no `step`. The agent has the last word, since it can parse any Python."""
    if not (word.lower().endswith(".py") and os.path.isfile(word)):
        return False
    source = source_text(read_bytes(Path(word)), Path(word))
    try:
        return not is_probe(ast.parse(source))
    except (SyntaxError, ValueError):
        return not re.search(r"(?m)^def step\(state\b", source)


def with_options(
    probe: Probe, loop: int | None, arguments: tuple[str, ...], mounts: Mounts, handling: Handling
) -> Probe:
    """The first three change what runs, so they count in the hash."""
    probe = replace(probe, handling=handling)
    if loop and (probe.test or probe.service or probe.path.suffix.lower() != ".py"):
        raise UsageError(f"--loop is for a Python script, and {probe.name} is not one")
    if not (loop or arguments or mounts):
        return probe
    sha256 = digest({}, probe.root, ascii((probe.sha256, loop, arguments, mounts)))
    probe = replace(probe, is_program=probe.is_program or bool(loop))
    return replace(probe, sha256=sha256, loop=loop or 0, arguments=arguments, mounts=mounts)


def _checked(dependencies: tuple[str, ...], path: Path) -> tuple[str, ...]:
    if not dependencies:
        return ()
    from leakmatrix.catalogue.requirements import normalise  # slow to import, and most probes have no use for it

    try:
        return normalise(dependencies)
    except UsageError as error:
        raise UsageError(f"{path}: {error}", error.advice) from error
