"""The static site: a front page with the matrices, and a page for each release with its cells."""

import base64
import hashlib
import html
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

import jinja2
from markupsafe import Markup

from matrix import text
from matrix.analysis import findings, rates
from matrix.analysis.complaints import answers_in
from matrix.analysis.overview import Overview
from matrix.analysis.rows import Row, grouped
from matrix.report import grid
from matrix.report.output_folder import publish, refuse_foreign, remove_stale, writing_to
from matrix.report.site import plot
from matrix.report.site.details import details_of, neighbours_of
from matrix.report.site.spool import Spool
from matrix.results.model import Cell
from matrix.verdict.model import Verdict

TEMPLATES = Path(__file__).with_name("templates")
SIGNATURE = '<meta name="generator" content="leakmatrix">'
_CODE = re.compile("`([^`]+)`")
MEANINGS = {
    Verdict.LEAK: "Live memory, descriptors or threads keep growing. Change release, or report it.",
    Verdict.BACKLOG: "Work is queued faster than it runs. Add the named sync call.",
    Verdict.DEFERRED: "Memory piles up until a garbage collection. Dispose of the objects.",
    Verdict.RETAINED: "The allocator keeps freed memory. Trim it, or tune it.",
    Verdict.BOUNDED: "It grows, then levels off. Budget for the plateau.",
    Verdict.CLEAN: "No growth above the floor, over the steps measured.",
    Verdict.INCONCLUSIVE: "No answer: the budget ran out first.",
    Verdict.UNAVAILABLE: "No answer: no such build, device or API there.",
    Verdict.ERROR: "No answer: the build or the probe failed.",
}


def write_site(cells: Iterable[Cell], out: Path) -> Path:
    with writing_to(out):
        draw_site(cells, out)
    return out / "index.html"


def draw_site(cells: Iterable[Cell], out: Path, downloads: Iterable[str] = ()) -> Overview:
    """For a caller that holds `writing_to(out)`. `downloads` are files beside the front page, to link to."""
    refuse_foreign(out / "index.html", SIGNATURE)
    templates = _templates()
    # Beside the output, because the system's temporary folder is often in memory.
    with tempfile.TemporaryFile(dir=out) as stream:
        spool = Spool(stream)
        overview = Overview(spool.keeping(cells))
        disputes = {row.page: sentence for sentence, rows in overview.disagreements for row in rows}
        _draw_releases(overview, disputes, spool, templates.get_template("release.html"), out)
    front = templates.get_template("index.html").render(
        overview=overview,
        answers=answers_in(overview),
        boundaries=_boundaries(overview),
        disputes=disputes,
        downloads=list(downloads),
    )
    publish(out / "index.html", front.encode(), SIGNATURE)
    remove_stale(out / "releases", {out / release.page for release in overview.releases}, SIGNATURE)
    return overview


def _draw_releases(
    overview: Overview, disputes: dict[str, str], spool: Spool, template: jinja2.Template, out: Path
) -> None:
    neighbours = neighbours_of(overview.histories)
    for releases in grouped(overview.releases, lambda release: release.package).values():
        for older, release, newer in zip([None, *releases], releases, [*releases[1:], None], strict=False):
            details, environments = details_of(release.rows, neighbours, spool)
            page = template.render(
                release=release,
                status=overview.statuses[release],
                older=older,
                newer=newer,
                details=details,
                environments=environments,
                disputes=disputes,
            )
            publish(out / release.page, page.encode(), SIGNATURE)


def _boundaries(overview: Overview) -> dict[str, str]:
    """The cells at which a leak is first seen after a release without it, and first gone."""
    boundaries = {}
    for history in overview.histories:
        for span in history.ranges:
            if span.last_clean:
                boundaries[span.first_bad.row.page] = "begins"
            if span.first_fixed:
                boundaries[span.first_fixed.row.page] = "fixed"
    return boundaries


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(
        breakable=_breakable,
        definitions=_definitions,
        figure=rates.figure,
        file_name=text.file_name,
        marks=grid.marks,
        pins=lambda packages: "\n".join(map(" ".join, sorted(packages.items()))),
        plural=text.plural,
        printable=text.printable,
        prose=_prose,
        setting=findings.setting,
        size=text.size,
        svg=plot.svg,
        web_link=text.web_link,
    )
    style, script = ((TEMPLATES / name).read_text(encoding="utf-8") for name in ("site.css", "filter.js"))
    templates.globals.update(
        badge=_badge,
        bands=grid.bands,
        lines_of=grid.lines_of,
        tables_of=grid.tables_of,
        tags=grid.tags,
        meanings=MEANINGS,
        signature=Markup(SIGNATURE),
        style=Markup(style),
        script=Markup(script),
        # The browser itself then refuses any other script or style, and any request.
        policy=f"default-src 'none'; img-src data:; style-src {_source(style)}; script-src {_source(script)}",
    )
    return templates


def _source(inline: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"


def _badge(row: Row) -> Markup:
    return Markup(f'<span class="badge {row.verdict}"><b>{row.verdict}</b> {html.escape(rates.figure(row))}</span>')


def _definitions(facts: list[tuple[str, str]]) -> Markup:
    """Faster than a loop in the template, which counts in a large report."""
    return Markup("".join(f"<dt>{html.escape(name)}</dt><dd>{html.escape(value)}</dd>" for name, value in facts))


def _prose(sentence: str) -> Markup:
    return Markup(_CODE.sub(r"<code>\1</code>", html.escape(sentence)))


def _breakable(name: str) -> Markup:
    return Markup("_<wbr>").join(name.split("_"))
