"""Finds a probe and reads what it declares. It never runs one."""

import hashlib
import os
from functools import cache
from importlib.util import decode_source
from pathlib import Path

from matrix.agent.languages import LANGUAGES
from matrix.catalogue.declarations import read_declarations, split_block, summary
from matrix.catalogue.imports import imported_files
from matrix.catalogue.model import Probe, Selection
from matrix.catalogue.spelling import did_you_mean, fold
from matrix.catalogue.tables import read_bytes
from matrix.errors import UsageError
from matrix.locations import PROBES

COMMENT_MARKS = {suffix: language.comment for suffix, language in LANGUAGES.items()}
MAX_FILES = 500


def load_probe(name_or_file: str) -> Probe:
    """A file if there is one by that name, or else the catalogue's probe."""
    path = Path(os.path.expanduser(name_or_file))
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
    return {file.stem: file for file in sorted(PROBES.glob("*/[!_.]*")) if file.suffix in COMMENT_MARKS}


def _read_probe(typed: Path) -> Probe:
    path = typed.resolve()
    comment = COMMENT_MARKS.get(path.suffix.lower())
    if not comment:
        advice = f"A probe is one file, whose name ends in {' or '.join(COMMENT_MARKS)}. `leakmatrix init` writes one."
        raise UsageError(f"{typed}: not a probe", advice)
    contents = _with_imports(path)
    block, rest = split_block(_text(contents[path], path), comment, str(typed))
    script, settings = read_declarations(block, str(typed))
    return Probe(
        name=path.stem,
        path=path,
        files=tuple(contents),
        sha256=_digest(contents, path.parent),
        summary=summary(rest, comment),
        operation=settings.operation,
        upstream=settings.upstream,
        complaint=settings.complaint,
        on_purpose=settings.on_purpose,
        requirements=_checked(script.dependencies, typed),
        devices=tuple(dict.fromkeys(settings.devices)),
        budget=settings.budget,
        catalogued=path.parent.parent == PROBES.resolve(),
        requires_python=script.requires_python,
        applies_to=settings.applies_to,
        full=tuple(Selection(target=each) if isinstance(each, str) else each for each in settings.full),
    )


def _with_imports(probe: Path) -> dict[Path, bytes]:
    contents = {probe: read_bytes(probe)}
    unread = [probe] if probe.suffix.lower() == ".py" else []
    while unread:
        importer = unread.pop()
        for file in imported_files(_text(contents[importer], importer), importer, probe.parent):
            if file not in contents:
                contents[file] = read_bytes(file)
                unread.append(file)
            if len(contents) > MAX_FILES:
                raise UsageError(
                    f"{probe}: imports more than the limit of {MAX_FILES} files from its folder",
                    "Move the probe to a folder of its own, and install the package that it probes.",
                )
    return {probe: contents.pop(probe), **dict(sorted(contents.items()))}


def _text(content: bytes, path: Path) -> str:
    try:
        return decode_source(content)
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise UsageError(f"{path}: not UTF-8 text", "Save it as UTF-8.") from error


def _digest(contents: dict[Path, bytes], root: Path) -> str:
    digest = hashlib.sha256()
    for file, content in contents.items():
        digest.update(b"%s\0%d\0%s" % (os.fsencode(file.relative_to(root)), len(content), content))
    return digest.hexdigest()


def _checked(dependencies: tuple[str, ...], path: Path) -> tuple[str, ...]:
    if not dependencies:
        return ()
    from matrix.catalogue.requirements import normalise  # slow to import, and most probes have no use for it

    try:
        return normalise(dependencies)
    except UsageError as error:
        raise UsageError(f"{path}: {error}", error.advice) from error
