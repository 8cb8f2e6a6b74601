"""The Pythons that conda-forge builds."""

from datetime import date

from leakmatrix.catalogue.python_names import minor, python_version, series
from leakmatrix.catalogue.rules import specifier

__all__ = ["PYTHONS", "closest", "minor", "satisfies"]

# Oldest first, each with the day of its first release.
PYTHONS = {
    "2.7": date(2010, 7, 3),
    "3.5": date(2015, 9, 13),
    "3.6": date(2016, 12, 23),
    "3.7": date(2018, 6, 27),
    "3.8": date(2019, 10, 14),
    "3.9": date(2020, 10, 5),
    "3.10": date(2021, 10, 4),
    "3.11": date(2022, 10, 24),
    "3.12": date(2023, 10, 2),
    "3.13": date(2024, 10, 7),
    "3.14": date(2025, 10, 7),
    "3.15": date(2026, 10, 1),
}


def satisfies(python: str, requires_python: str) -> bool:
    """The solver picks a late patch release, so `>=3.7.1` admits 3.7, and `==3.7` is taken to mean it too."""
    version, allowed = python_version(python), specifier(requires_python)
    return version in allowed or (version == series(python) and f"{version}.99" in allowed)


def closest(python: str, requires_python: str) -> str:
    """This Python if it will do, or else the next newer that will, or else the next older; empty if none will."""
    newer = [each for each in PYTHONS if minor(each) > minor(python)]
    return next((each for each in (python, *newer, *reversed(PYTHONS)) if satisfies(each, requires_python)), "")
