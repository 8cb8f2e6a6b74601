"""Text and numbers from results, which may come from anyone."""

import hashlib
import re
from collections.abc import Sequence

from leakmatrix import units

# Controls that a terminal obeys or XML forbids, and those that reorder the text around them.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_WEB_LINK = re.compile(r"https?://[^\s<>\"]+", re.IGNORECASE)
_SAFE_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,59}")
# No counter reaches an exabyte, so a larger figure is damage.
LARGEST_NUMBER = 1e18


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", _COLOURS.sub("", text).replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    if not text.isprintable():
        text = printable(" ".join(text.split()))
    return text if len(text) <= limit else text[: limit - 1] + "…"


def web_link(text: str) -> str:
    """The address if it is one that is safe to follow, and otherwise nothing."""
    return text if text.isprintable() and _WEB_LINK.fullmatch(text) else ""


def digest(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:10]


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text[:60].lower()).strip("-") or "x"


def file_name(*parts: str) -> str:
    """Readable where the parts allow it, and never the same for different parts."""
    if all(_SAFE_NAME.fullmatch(part) for part in parts):
        return "_".join(parts)
    return "_".join([*map(slug, parts), digest(*parts)])


def sane(value: float | None) -> float | None:
    return float(value) if value is not None and abs(value) < LARGEST_NUMBER else None


def size(value: float | None) -> str:
    value = sane(value)
    return "an unknown amount" if value is None else units.size(value)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: Sequence[str], limit: int = 4) -> str:
    if len(names) > limit:
        names = [*names[: limit - 1], f"{len(names) - limit + 1} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
