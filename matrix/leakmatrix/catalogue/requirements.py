"""Requirements that users give, checked before an installer sees them."""

import re
from collections.abc import Iterable

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from leakmatrix.errors import UsageError

# As for pip, a bare word is a package even if a folder has that name.
_FOLDER = re.compile(r"(\.\.?|~)(\[|$)|(?!\S*://)[^\s;@<>=]*/")


def folders(requirements: Iterable[str]) -> tuple[str, ...]:
    """Those that name a project of the user's own, as `.` and `./api[test]` do."""
    return tuple(text for text in requirements if _FOLDER.match(text))


def packages(requirements: Iterable[str]) -> tuple[str, ...]:
    """The others, which come from an index."""
    return tuple(text for text in requirements if not _FOLDER.match(text))


def parse_requirement(text: str) -> Requirement:
    advice = "Write one package and its versions, such as 'numpy==1.19.5' or 'pillow>=9'."
    if not text.strip().isprintable():
        raise UsageError(f"{text!r} is not a requirement: it has a line break or a control character in it", advice)
    try:
        requirement = Requirement(text.strip())
    except (InvalidRequirement, RecursionError) as error:
        raise UsageError(f"{text!r} is not a requirement: {str(error).splitlines()[0]}", advice) from error
    if requirement.url:
        raise UsageError(f"the requirement on {requirement.name} names a URL, which cannot be pinned", advice)
    requirement.name = canonicalize_name(requirement.name)
    return requirement


def normalise(requirements: Iterable[str]) -> tuple[str, ...]:
    """One spelling and order, so that the same question finds the same environment."""
    return tuple(sorted({text if _FOLDER.match(text) else str(parse_requirement(text)) for text in requirements}))


def overridden(requirements: Iterable[str], winners: Iterable[str]) -> tuple[str, ...]:
    """Both together, except that a winner replaces any requirement on the same package."""
    winners = normalise(winners)
    names = {parse_requirement(text).name for text in packages(winners)}
    kept = (text for text in requirements if _FOLDER.match(text) or parse_requirement(text).name not in names)
    return normalise([*kept, *winners])
