"""The whole report: the site, and the files for machines beside it."""

from collections.abc import Callable, Iterable
from pathlib import Path

from leakmatrix.analysis.overview import Overview
from leakmatrix.report import junit, markdown
from leakmatrix.report.output_folder import publish, refuse_foreign, writing_to
from leakmatrix.report.results_csv import report_csv
from leakmatrix.report.results_json import report_json, schemas
from leakmatrix.report.site.pages import draw_site
from leakmatrix.results.model import Cell

# Each file's name, how to make it, and what tells an older copy of it from somebody else's file.
EXPORTS: dict[str, tuple[Callable[[Overview], bytes], str]] = {
    "results.json": (report_json, '"leakmatrix_report"'),
    "report.schema.json": (lambda _: schemas()["report.schema.json"], "`leakmatrix report`"),
    "results.csv": (report_csv, "package,version,python,probe,device,variant,"),
    "summary.md": (markdown.summary, markdown.HEADING),
    "junit.xml": (junit.junit, junit.OPENING),
}


def write_report(cells: Iterable[Cell], out: Path) -> Overview:
    with writing_to(out):
        for name, (_, signature) in EXPORTS.items():
            refuse_foreign(out / name, signature)
        overview = draw_site(cells, out, EXPORTS)
        for name, (make, signature) in EXPORTS.items():
            publish(out / name, make(overview), signature)
    return overview
