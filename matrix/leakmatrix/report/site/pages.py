"""The static site: a front page, and a page for each package, each release and each probe."""

import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from leakmatrix.analysis.complaints import answers_in
from leakmatrix.analysis.findings import Finding
from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.rates import magnitude
from leakmatrix.report.output_folder import publish, refuse_foreign, remove_stale, writing_to
from leakmatrix.report.site.columns import matrices_of
from leakmatrix.report.site.release_pages import draw_releases
from leakmatrix.report.site.search_index import search_index
from leakmatrix.report.site.source_pages import draw_sources
from leakmatrix.report.site.spool import Spool
from leakmatrix.report.site.templating import SIGNATURE, TEMPLATES, templates
from leakmatrix.results.model import Cell

ASSET_SIGNATURE = "/* Written by leakmatrix. */\n"
ASSETS = {"leakmatrix.css": ("site.css",), "leakmatrix.js": ("search.js", "filter.js", "copy.js")}
SEARCH_INDEX = "leakmatrix-releases.js"
# These keep the front page under 300 KB. A small run has its matrices there; the rest is a click or a search away.
MOST_FRONT_CELLS, MOST_FRONT_PACKAGES, MOST_FRONT_FINDINGS = 200, 500, 60


def write_site(cells: Iterable[Cell], out: Path) -> Path:
    with writing_to(out):
        draw_site(cells, out)
    return out / "index.html"


def draw_site(cells: Iterable[Cell], out: Path, downloads: Iterable[str] = ()) -> Overview:
    """For a caller that holds `writing_to(out)`. `downloads` are files beside the front page, to link to."""
    refuse_foreign(out / "index.html", SIGNATURE)
    for name in (*ASSETS, SEARCH_INDEX):
        refuse_foreign(out / name, ASSET_SIGNATURE)
    # Beside the output, because the system's temporary folder is often in memory.
    with tempfile.TemporaryFile(dir=out) as stream:
        spool = Spool(stream)
        overview = Overview(spool.keeping(cells))
        disputes = {row.page: sentence for sentence, rows in overview.disagreements for row in rows}
        draw_releases(overview, disputes, spool, out)
        draw_sources(spool.distinct_probes(row for row in overview.rows if row.applies), out)
    _write_assets(overview, out)
    _draw_overviews(overview, disputes, list(downloads), out)
    remove_stale(out / "releases", {out / release.page for release in overview.releases}, SIGNATURE)
    remove_stale(out / "packages", {out / package.page for package in overview.packages}, SIGNATURE)
    return overview


def _write_assets(overview: Overview, out: Path) -> None:
    assets = {name: b"".join((TEMPLATES / part).read_bytes() for part in parts) for name, parts in ASSETS.items()}
    for name, content in (assets | {SEARCH_INDEX: search_index(overview)}).items():
        publish(out / name, ASSET_SIGNATURE.encode() + content, ASSET_SIGNATURE)


def _draw_overviews(overview: Overview, disputes: dict[str, str], downloads: list[str], out: Path) -> None:
    shared = {
        "overview": overview,
        "answers": answers_in(overview),
        "disputes": disputes,
        "matrices_of": partial(matrices_of, disputed=disputes),
    }
    for package in overview.packages:
        page = templates().get_template("package.html").render(shared, root="../", package=package)
        publish(out / package.page, page.encode(), SIGNATURE)
    unfixed = _leaks_in_newest_releases(overview)
    front = templates().get_template("index.html")
    page = front.render(
        shared,
        root="",
        is_small=sum(row.applies for row in overview.rows) <= MOST_FRONT_CELLS,
        packages=overview.packages[:MOST_FRONT_PACKAGES],
        unfixed=unfixed[:MOST_FRONT_FINDINGS],
        unfixed_count=len(unfixed),
        downloads=downloads,
    )
    publish(out / "index.html", page.encode(), SIGNATURE)


def _leaks_in_newest_releases(overview: Overview) -> list[Finding]:
    found = (leak for each in overview.packages for leak in each.leaks if leak.releases[-1] is each.newest_answered)
    return sorted(found, key=lambda leak: -magnitude(leak.row))
