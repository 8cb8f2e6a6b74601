"""What a search between two files found."""

from typing import Literal

from msgspec import Struct, field

from leakmatrix.bisect.outcome import Outcome


class CulpritPin(Struct, frozen=True, kw_only=True):
    package: str  # "python" for the interpreter
    good: str | None  # its version in the old file; None if it was added
    bad: str | None  # and in the new one; None if it was removed
    first_bad: str | None


class LeakCause(Struct, frozen=True, kw_only=True):
    """One reason for a leak. There are several if each leaks without the others."""

    packages: tuple[str, ...]
    # "together": they can only be upgraded together. "unseparated": mixes with only some of them gave no answer.
    kind: Literal["alone", "together", "combination", "unseparated"]
    hidden: dict[str, tuple[str, ...]]  # releases just before a package's first bad one that gave no answer


class UpgradeOutcome(Outcome, frozen=True, kw_only=True):
    """It has the keys of any bisection. `requirements` holds the lines to change in the new file."""

    status: Literal["found", "no fix", "good leaks", "bad does not leak", "no answer"]
    culprits: list[CulpritPin] = field(default_factory=list)
    causes: list[LeakCause] = field(default_factory=list)
    changes: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    fix: dict[str, str | None] = field(default_factory=dict)  # to the new file, as measured; None: remove it
