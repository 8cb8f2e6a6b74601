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
from leakmatrix.catalogue.imports import imported_files
from leakmatrix.catalogue.services import parse_service
from leakmatrix.catalogue.specs import Handling, Mounts, Probe, Selection
from leakmatrix.catalogue.spelling import did_you_mean, fold
from leakmatrix.catalogue.tables import read_bytes, read_text
from leakmatrix.catalogue.workload_files import (
    digest,
    files_of_notebook,
    files_of_service,
    files_of_test,
    project_of,
    source_text,
    with_imports,
)
from leakmatrix.errors import UsageError
from leakmatrix.locations import AGENT, PROBES

COMMENT_MARKS = {suffix: language.comment for suffix, language in LANGUAGES.items()}
MODULE_MARK = "module:"  # how `-m NAME` travels among the names of workloads
MODULE_NAME = re.compile(r"[^\W\d]\w*(\.\w+)*(?<!\.py)")


def load_probe(name_or_file: str) -> Probe:
    """A file if there is one by that name, or else the catalogue's probe."""
    if name_or_file.startswith(MODULE_MARK):
        return _read_module(name_or_file.removeprefix(MODULE_MARK))
    path = Path(os.path.expanduser(name_or_file))
    if "::" in name_or_file and not os.path.isfile(path):
        file_name, _, test = name_or_file.partition("::")
        if MODULE_NAME.fullmatch(file_name) and test and not os.path.exists(file_name):
            return _installed_test(file_name, test)
        return _read_test(Path(os.path.expanduser(file_name)), test)
    if os.path.isfile(path) and path.suffix.lower() == ".toml":
        return _read_service(path)
    if os.path.isfile(path) and path.suffix.lower() == ".ipynb":
        return _read_notebook(path.resolve())
    if os.path.isfile(path) and path.suffix:
        return _read_probe(path)
    known = _catalogue_files()
    for name, file in known.items():
        if fold(name_or_file) in (fold(name), fold(f"{file.parent.name}/{name}")):
            return _read_probe(file)
    if os.path.isfile(path / "__main__.py"):
        raise UsageError(f"{path} is a package", f"Run it with -m {path.name}, from the folder that holds it.")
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
        advice = f"Give a pytest id, or a file whose name ends in {', '.join(COMMENT_MARKS)}, .ipynb or .toml."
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


def _read_notebook(path: Path) -> Probe:
    contents = files_of_notebook(path)
    sha256 = digest(contents, path.parent)
    return Probe(name=path.stem, path=path, files=tuple(contents), sha256=sha256, is_program=True)


def _read_module(name: str) -> Probe:
    """One in the current folder, or else one that the environment has."""
    if not MODULE_NAME.fullmatch(name):
        raise UsageError(f"{name!r} is not the name of a module", "Write it as for python -m, such as shop.worker.")
    here, stand_in = Path.cwd().resolve(), AGENT / "workloads" / "module.py"
    own = list(imported_files(f"import {name}, {name}.__main__", here / "__main__.py", here))
    module = here.joinpath(*name.split("."))
    main = next((file for file in (module / "__main__.py", module.with_suffix(".py")) if file in own), None)
    contents = with_imports(main, own, [here]) if main else {}
    return Probe(
        name=name,
        path=main or stand_in,
        files=tuple(contents) or (stand_in,),
        sha256=digest(contents, here, name),
        project=here if main else None,
        package=name,
        is_program=True,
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
    calls = [f"{request.method} {request.path.partition('?')[0]}" for request in service.requests] or ["millisecond"]
    return Probe(
        name=path.stem,
        path=path,
        files=tuple(contents),
        sha256=digest(contents, path.parent),
        operation=f"pass over its {len(calls)} requests" if len(calls) > 1 else calls[0],
        requirements=_checked(dependencies, typed),
        service=service,
    )


def is_script(word: str) -> bool:
    """Whether this names a program, and not a probe. The agent has the last word, since it can parse any Python."""
    if word.startswith(MODULE_MARK) or word.lower().endswith(".ipynb"):
        return True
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
    if loop and (probe.test or not (probe.is_program or probe.path.suffix.lower() == ".py")):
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
