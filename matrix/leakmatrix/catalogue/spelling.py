"""Telling what a mistyped name was meant to be."""

import difflib
import re
from collections.abc import Iterable

SUGGESTIONS = 5


def fold(name: str) -> str:
    """Case, spaces and the kind of separator make no difference to a name."""
    return re.sub(r"[-_.\s]+", "-", name.strip()).lower()


def nearest(typed: str, known: Iterable[str]) -> list[str]:
    by_fold = {fold(name): name for name in known}
    wanted = fold(typed)
    close = difflib.get_close_matches(wanted, by_fold, SUGGESTIONS, cutoff=0.7)
    containing = [name for name in by_fold if len(wanted) > 2 and wanted in name]
    loose = [] if close or containing else difflib.get_close_matches(wanted, by_fold, SUGGESTIONS, cutoff=0.55)
    return [by_fold[name] for name in dict.fromkeys(close + containing + loose)][:SUGGESTIONS]


def did_you_mean(typed: str, known: Iterable[str], otherwise: str = "") -> str:
    names = nearest(typed, known)
    return f"Did you mean {' or '.join(names)}?" if names else otherwise
