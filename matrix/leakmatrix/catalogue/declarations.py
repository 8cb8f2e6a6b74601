"""What a probe says of itself, in a PEP 723 `script` block."""

import re
from typing import Annotated, Any

from msgspec import Meta, Struct

from leakmatrix.catalogue.specs import Device, Selection
from leakmatrix.catalogue.tables import Seconds, convert, parse_toml
from leakmatrix.errors import UsageError


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    """The `[tool.leakmatrix]` table."""

    devices: tuple[Device, ...] = ()
    budget: Seconds | None = None
    operation: str = ""
    upstream: tuple[Annotated[str, Meta(pattern=r"^https?://\S+$")], ...] = ()
    complaint: str = ""
    on_purpose: bool = False
    applies_to: tuple[str, ...] = ()
    full: tuple[str | Selection, ...] = ()


class Script(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    dependencies: tuple[str, ...] = ()
    requires_python: str = ""
    tool: dict[str, Any] = {}


def split_block(source: str, comment: str, where: str) -> tuple[str, str]:
    """The block's TOML, on the same line numbers as in the file, and the rest of the source."""
    lines = source.split("\n")
    bare = [line.strip().removeprefix(comment).strip() if line.startswith(comment) else None for line in lines]
    starts = [number for number, line in enumerate(bare) if line == "/// script"]
    if not starts:
        return "", source
    if len(starts) > 1:
        raise UsageError(f"{where}: more than one '{comment} /// script' block")
    start = starts[0]
    for end in range(start + 1, len(lines)):
        if bare[end] == "///":
            block = [line or "" for line in bare[start + 1 : end]]
            return "\n" * (start + 1) + "\n".join(block), "\n".join(lines[:start] + lines[end + 1 :])
        if bare[end] is None:
            break
    raise UsageError(
        f"{where}: the block that opens on line {start + 1} is not closed",
        f"Start each of its lines with '{comment}', and end it with '{comment} ///'.",
    )


def read_declarations(block: str, where: str) -> tuple[Script, Settings]:
    table = parse_toml(block, where)
    for key in table.keys() & set(Settings.__struct_encode_fields__):
        raise UsageError(f"{where}: {key!r} belongs under [tool.leakmatrix]")
    script = convert(table, Script, where)
    own = script.tool.get("leakmatrix", {})
    if isinstance(own, dict) and own.keys() & {"dependencies", "requirements", "with"}:
        raise UsageError(f"{where}: requirements belong in 'dependencies', above [tool.leakmatrix]")
    if script.requires_python and not _is_specifier(script.requires_python):
        raise UsageError(f"{where}: requires-python is not a version specifier", 'Write it like ">=3.8".')
    return script, convert(own, Settings, where)


def summary(source: str, comment: str) -> str:
    """The first line of a Python docstring, or of the opening comment in another language."""
    if comment == "#":
        found = re.match(r"""(?:[ \t]*(?:#.*)?\n)*[uUrR]*(\"\"\"|'''|"|')\s*(.*?)(?:\1|\n)""", source)
        return found[2].strip() if found else ""
    found = re.match(rf"\s*(?:{comment}|/\*+)\s*(.*?)(?:\*/|\n)", source)
    return found[1].strip() if found else ""


def _is_specifier(text: str) -> bool:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        SpecifierSet(text)
    except InvalidSpecifier:
        return False
    return True
