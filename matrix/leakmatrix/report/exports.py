"""The whole report: the site, and the files for machines beside it."""

from collections.abc import Callable, Iterable
from pathlib import Path

from leakmatrix.analysis.overview import Overview
from leakmatrix.report import junit, markdown
from leakmatrix.report.output_folder import writing_to
from leakmatrix.report.results_csv import report_csv
from leakmatrix.report.results_json import report_json, schemas
from leakmatrix.report.site.pages import draw_site
from leakmatrix.results.model import Cell

EXPORTS: dict[str, Callable[[Overview], bytes]] = {
    "results.json": report_json,
    "report.schema.json": lambda _: schemas()["report.schema.json"],
    "results.csv": report_csv,
    "summary.md": markdown.summary,
    "junit.xml": junit.junit,
}


def write_report(cells: Iterable[Cell], out: Path) -> Overview:
    with writing_to(out) as folder:
        overview = draw_site(cells, folder, list(EXPORTS))
        for name, make in EXPORTS.items():
            folder.write(name, make(overview))
    return overview
