"""Finds the files beside a probe that it imports.

By pattern, since this Python cannot parse every Python that a probe may be written in. A file taken needlessly costs
only a change of hash.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_STATEMENT = re.compile(
    r"(?:^|[;:])[ \t]*(?:from[ \t]*(?P<origin>[\w.]+)[ \t]+)?import\b[ \t]*(?P<names>\([^()]*\)|[\w., \t*]+)", re.M
)
_CALL = re.compile(r"""\b(?:import_module|__import__)\(\s*["']([\w.]+)["']""")


def imported_files(source: str, importer: Path, root: Path) -> Iterator[Path]:
    for module in dict.fromkeys(_modules(source)):
        parts = [part for part in module.split(".") if part]
        level = len(module) - len(module.lstrip("."))
        # Python 2 also looks beside the importer.
        for folder in importer.parents[level - 1 : level] if level else dict.fromkeys((root, importer.parent)):
            if folder.is_relative_to(root):
                yield from _files_along(folder, parts)


def _modules(source: str) -> Iterator[str]:
    source = re.sub(r"(?m)(?:^|[ \t])#[^\n\"']*$", "", source.replace("\\\n", " "))
    for statement in _STATEMENT.finditer(source):
        origin = statement["origin"] or ""
        prefix = origin if origin.endswith(".") or not origin else f"{origin}."
        for name in re.sub(r"#.*", "", statement["names"]).strip("()").split(","):
            yield from (prefix + word for word in name.split()[:1])
    yield from _CALL.findall(source)


def _files_along(folder: Path, parts: list[str]) -> Iterator[Path]:
    for part in parts:
        yield from filter(os.path.isfile, (folder / f"{part}.py", folder / part / "__init__.py"))
        folder /= part
        if not os.path.isdir(folder):
            return
