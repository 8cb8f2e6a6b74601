"""A page for each release, with its answer and its cells."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cache

from leakmatrix.analysis.overview import Overview, PackageResults
from leakmatrix.analysis.releases import MeasuredRelease
from leakmatrix.analysis.rows import Row
from leakmatrix.locations import PACKAGE
from leakmatrix.report.output_folder import OutputFolder
from leakmatrix.report.site.details import details_of, neighbours_of
from leakmatrix.report.site.spool import Spool
from leakmatrix.report.site.templating import templates


def draw_releases(overview: Overview, disputes: Mapping[str, str], spool: Spool, folder: OutputFolder) -> None:
    """Only those that have changed."""
    neighbours = neighbours_of(overview.histories)
    for package in overview.packages:
        for release in package.releases:
            from_others = _from_other_releases(package, release, "../")
            shown = [*release.rows, *(neighbours[row.page] for row in release.rows if row.page in neighbours)]
            inputs = _fingerprint([repr(from_others), *map(spool.digest, shown)])
            if not folder.is_drawn_from(release.page, inputs):
                folder.write(release.page, _page(release, from_others, neighbours, disputes, spool).encode(), inputs)


def newest_watch_as_front_page(overview: Overview, spool: Spool) -> str:
    package = max(overview.packages, key=lambda package: max(row.date for row in package.rows))
    release = package.releases[-1]
    return _page(release, _from_other_releases(package, release, ""), {}, {}, spool)


def _fingerprint(parts: Iterable[str]) -> str:
    return hashlib.sha256(ascii([_code(), *parts]).encode()).hexdigest()[:16]


@cache
def _code() -> str:
    """Changes with any upgrade or edit of what draws the pages."""
    files = (*PACKAGE.glob("*.py"), *PACKAGE.glob("analysis/*.py"), *PACKAGE.glob("report/site/**/*.*"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files) if path.suffix != ".pyc")).hexdigest()


def _from_other_releases(package: PackageResults, release: MeasuredRelease, root: str) -> dict[str, object]:
    """As text, so that a change can be seen. The rest of the page follows from the cells that it plots."""
    parts, status = vars(templates().get_template("answer.html").module), package.statuses[release.place]
    older, newer = (
        package.releases[place] if 0 <= place < len(package.releases) else None
        for place in (release.place - 1, release.place + 1)
    )
    return {
        "root": root,
        "description": f"{status.headline} {status.advice}",
        "navigation": parts["navigation"](package, older, newer, root),
        "answer": parts["answer"](status),
        "ways_out": {
            row.page: parts["way_out"](status, leak).strip()
            for leak in status.leaks
            for row in leak.point.rows
            if row.verdict.keeps_growing
        },
        "profiles": {
            row.page: (profiled.release_name, profiled.page)
            for row in release.rows
            if row.verdict.keeps_growing and not row.is_profiled and (profiled := package.profiled.get(row.probe))
        },
    }


def _page(
    release: MeasuredRelease,
    from_others: Mapping[str, object],
    neighbours: Mapping[str, Row],
    disputes: Mapping[str, str],
    spool: Spool,
) -> str:
    details, environments = details_of((row for row in release.rows if row.applies), neighbours, spool)
    template = templates().get_template("watch.html" if all(row.is_watch for row in release.rows) else "release.html")
    return template.render(
        from_others,
        release=release,
        details=details,
        environments=environments,
        disputes=disputes,
    )
