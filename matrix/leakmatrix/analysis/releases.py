"""The columns of the matrix, in order."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from packaging.version import Version

from leakmatrix.analysis.rows import Row, grouped
from leakmatrix.catalogue.frameworks import find_package

# Versions that cannot be read come last, in the order of the alphabet.
VersionKey = tuple[bool, Version, str]


@dataclass(eq=False)
class MeasuredRelease:
    """All that the cells of one release say of it."""

    package: str
    version: str
    name: str
    key: VersionKey
    page: str
    yanked: bool
    community: str
    reported: str
    reported_link: str
    pythons: list[str]
    rows: list[Row]
    place: int = 0  # among the releases of its package
    python_changes: bool = False  # it shares no Python with the last release before it that has an answer

    @property
    def number(self) -> Version | None:
        return None if self.key[0] else self.key[1]

    @property
    def has_answer(self) -> bool:
        return any(row.verdict.is_answer for row in self.rows)

    def may_directly_follow(self, older: "MeasuredRelease") -> bool:
        """False where the numbers alone show that a release lies between them, as from 1.3.1 to 1.4.1."""
        if not (self.number and older.number):
            return False
        new, old = (*self.number.release, 0, 0), (*older.number.release, 0, 0)
        for place, (now, before) in enumerate(zip(new, old, strict=False)):
            if now != before:
                return now == before + 1 and not any(new[place + 1 :])
        return True


@lru_cache(maxsize=4096)
def version_key(version: str, order: str = "") -> VersionKey:
    try:
        return False, Version(order or version), version
    except ValueError:
        return True, Version("0"), version


def project_of(package: str) -> str:
    """mxnet-mkl and mxnet-scala are released with mxnet, and the catalogue names their frameworks after it."""
    stem = package.partition("-")[0]
    return stem if find_package(package).framework_name.partition("-")[0] == stem else package


def releases_of(rows: Iterable[Row]) -> list[MeasuredRelease]:
    """By package, and then oldest first."""
    releases = list(map(_release, grouped(rows, lambda row: (row.package, row.version)).values()))
    releases.sort(key=lambda release: (release.package, release.key))
    for older, newer in pairwise(releases):
        newer.place = older.place + 1 if older.package == newer.package else 0
    answered = (one for one in releases if one.pythons and one.has_answer)
    for older, newer in pairwise(answered):
        newer.python_changes = older.package == newer.package and not set(older.pythons) & set(newer.pythons)
    return releases


def _release(rows: list[Row]) -> MeasuredRelease:
    rows.sort(key=lambda row: (row.probe, row.device, row.variant, version_key(row.python), row.machine, row.backend))
    first = rows[0]
    pythons = {row.python for row in rows if row.python} if all(row.is_python for row in rows) else set()
    reported = max(rows, key=lambda row: row.reported)
    return MeasuredRelease(
        package=first.package,
        version=first.version,
        name=first.release_name,
        key=version_key(first.version, max(row.order for row in rows)),
        page=first.page.partition("#")[0],
        yanked=any(row.yanked for row in rows),
        community=max(row.community for row in rows),
        reported=reported.reported,
        reported_link=reported.reported_link,
        pythons=sorted(pythons, key=version_key),
        rows=rows,
    )
