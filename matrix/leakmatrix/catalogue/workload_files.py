"""The files that travel with a workload and count in its hash."""

import hashlib
import os
from collections.abc import Iterable
from importlib.util import decode_source
from pathlib import Path

from leakmatrix.agent.workloads.notebook_source import cells_of
from leakmatrix.catalogue.imports import imported_files
from leakmatrix.catalogue.services import named_modules
from leakmatrix.catalogue.specs import Service
from leakmatrix.catalogue.tables import read_bytes
from leakmatrix.errors import UsageError

MAX_FILES = 500
MAX_BODY_BYTES, MAX_NOTEBOOK_BYTES = 32 << 20, 100 << 20
PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")

Contents = dict[Path, bytes]  # the workload's own file comes first


def with_imports(first: Path, others: Iterable[Path], roots: Iterable[Path]) -> Contents:
    """These files, and all that they import from these folders."""
    contents = {file: read_bytes(file) for file in (first, *others)}
    unread, roots = [file for file in contents if file.suffix.lower() == ".py"], list(dict.fromkeys(roots))
    while unread:
        importer = unread.pop()
        source = source_text(contents[importer], importer)
        for file in (file for root in roots for file in imported_files(source, importer, root)):
            if file not in contents:
                contents[file] = read_bytes(file)
                unread.append(file)
            if len(contents) > MAX_FILES:
                raise UsageError(
                    f"{first}: imports more than the limit of {MAX_FILES} files from its folder",
                    "Move it to a folder of its own, and install the package that it uses.",
                )
    return {first: contents.pop(first), **dict(sorted(contents.items()))}


def project_of(test: Path) -> Path:
    """The folder that pytest would be run from: the nearest with its settings, or else the current one."""
    here = Path.cwd().resolve()
    folders = [folder for folder in test.parents if folder.is_relative_to(here)]
    with_settings = (
        each for each in folders or test.parents if any((each / name).is_file() for name in PYTEST_SETTINGS)
    )
    return next(with_settings, folders[-1] if folders else test.parent)


def files_of_test(test: Path, project: Path) -> Contents:
    folders = [folder for folder in test.parents if folder.is_relative_to(project)]
    others = [folder / name for folder in folders for name in ("conftest.py", "__init__.py")]
    others += [project / name for name in PYTEST_SETTINGS]
    return with_imports(test, filter(os.path.isfile, others), (*folders, project / "src"))


def files_of_service(path: Path, service: Service) -> Contents:
    folder = path.parent
    imports = "".join(f"import {name}, {name}.__main__\n" for name in named_modules(service))
    words = (*service.command, *service.client)
    scripts = [folder / word for word in words if word.endswith((".py", ".sh")) and ".." not in word]
    scripts = [script for script in scripts if script.is_relative_to(folder) and os.path.isfile(script)]
    contents = with_imports(path, [*scripts, *imported_files(imports, path, folder)], [folder])
    bodies = (folder / request.body_file for request in service.requests if request.body_file)
    return contents | {body: read_bytes(body, MAX_BODY_BYTES) for body in bodies}


def files_of_notebook(path: Path) -> Contents:
    """Its outputs change nothing, so only its code counts."""
    try:
        code = "\n".join(cells_of(read_bytes(path, MAX_NOTEBOOK_BYTES)))
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from error
    imported = list(imported_files(code, path, path.parent))
    helpers = with_imports(imported[0], imported[1:], [path.parent]) if imported else {}
    return {path: code.encode(errors="replace"), **helpers}


def source_text(content: bytes, path: Path) -> str:
    try:
        return decode_source(content)
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise UsageError(f"{path}: not UTF-8 text", "Save it as UTF-8.") from error


def digest(contents: Contents, root: Path, suffix: str = "") -> str:
    total = hashlib.sha256()
    for file, content in contents.items():
        total.update(b"%s\0%d\0%s" % (os.fsencode(file.relative_to(root)), len(content), content))
    total.update(os.fsencode(suffix))
    return total.hexdigest()
