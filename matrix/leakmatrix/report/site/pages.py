"""The static site: a front page, and a page for each package, each release and each probe."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path

from leakmatrix.analysis.complaints import answers_in
from leakmatrix.analysis.overview import Overview, PackageResults
from leakmatrix.analysis.rates import magnitude
from leakmatrix.report.output_folder import OutputFolder, writing_to
from leakmatrix.report.site.columns import matrices_of
from leakmatrix.report.site.release_pages import draw_releases, newest_watch_as_front_page
from leakmatrix.report.site.search_index import search_index
from leakmatrix.report.site.spool import Spool
from leakmatrix.report.site.templating import TEMPLATES, templates
from leakmatrix.report.site.timeline import in_order
from leakmatrix.results.cell import Cell

ASSETS = {"leakmatrix.css": ("site.css",), "leakmatrix.js": ("search.js", "filter.js", "copy.js")}
SEARCH_INDEX = "leakmatrix-releases.js"
# These keep the front page under 500 KB. A small run has its matrices there; the rest is a click or a search away.
MOST_FRONT_CELLS, MOST_FRONT_MARKS, MOST_FRONT_STATEMENTS = 200, 2500, 60
MARKS_OF_A_LANE, MARKS_OF_A_BAR = 4, 5


def write_site(cells: Iterable[Cell], out: Path) -> Path:
    with writing_to(out) as folder:
        draw_site(cells, folder)
    return out / "index.html"


def draw_site(cells: Iterable[Cell], folder: OutputFolder, downloads: Sequence[str] = ()) -> Overview:
    """`downloads` are files that the caller will write beside the front page, to link to."""
    # Beside the output, because the system's temporary folder is often in memory.
    with tempfile.TemporaryFile(dir=folder.path) as stream:
        spool = Spool(stream)
        overview = Overview(spool.keeping(cells))
        sources = {page for row in overview.rows if row.applies and (page := spool.source_page(row))}
        pages = [each.page for each in overview.packages] + [each.page for each in overview.releases]
        folder.claim(["index.html", *ASSETS, SEARCH_INDEX, *downloads, *pages, *sources])
        disputes = {row.page: sentence for sentence, rows in overview.disagreements for row in rows}
        draw_releases(overview, disputes, spool, folder)
        for name in sources:
            page = templates().get_template("source.html").render(root="../", probe=spool.probes[name])
            folder.write(name, page.encode())
        is_watched = bool(overview.packages) and all(package.is_watched for package in overview.packages)
        watch = newest_watch_as_front_page(overview, spool) if is_watched else ""
    for name, parts in ASSETS.items():
        folder.write(name, b"".join((TEMPLATES / part).read_bytes() for part in parts))
    folder.write(SEARCH_INDEX, search_index(overview))
    shared = {
        "overview": overview,
        "answers": answers_in(overview),
        "disputes": disputes,
        "matrices_of": partial(matrices_of, disputed=disputes),
    }
    for package in overview.packages:
        page = templates().get_template("package.html").render(shared, root="../", package=package)
        folder.write(package.page, page.encode())
    folder.write("index.html", (watch or _front_page(overview, shared | {"downloads": downloads})).encode())
    folder.remove_stale_pages()
    return overview


def _front_page(overview: Overview, shared: Mapping[str, object]) -> str:
    unfixed = [leak for each in overview.packages for leak in each.unfixed]
    unfixed.sort(key=lambda leak: (not leak.row.proved, -magnitude(leak.row)))
    is_small, packages = sum(row.applies for row in overview.rows) <= MOST_FRONT_CELLS, in_order(overview.packages)
    front = templates().get_template("index.html")
    return front.render(
        shared,
        root="",
        is_small=is_small,
        packages=packages if is_small else _as_many_as_fit(packages),
        unfixed=unfixed[:MOST_FRONT_STATEMENTS],
        unfixed_count=len(unfixed),
    )


def _as_many_as_fit(packages: list[PackageResults]) -> list[PackageResults]:
    marks = accumulate(MARKS_OF_A_LANE + len(each.releases) + MARKS_OF_A_BAR * len(each.leaks) for each in packages)
    return packages[: max(1, sum(total <= MOST_FRONT_MARKS for total in marks))]
