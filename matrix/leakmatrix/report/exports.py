"""The whole report: the site, and the files for machines beside it."""

import csv
import io
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.rows import Record
from leakmatrix.report import junit, markdown
from leakmatrix.report.output_folder import writing_to
from leakmatrix.report.results_json import report_json, schemas
from leakmatrix.report.site.pages import draw_site
from leakmatrix.results.cell import Cell

_FORMULA_STARTS = ("=", "+", "-", "@")


def _csv(overview: Overview) -> bytes:
    """No text in it becomes a spreadsheet formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(Record.__struct_fields__)
    writer.writerows(map(_field, msgspec.structs.astuple(row.record())) for row in overview.rows)
    return text.getvalue().encode()


def _field(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    return msgspec.json.encode(value).decode() if isinstance(value, tuple) else value


EXPORTS: dict[str, Callable[[Overview], bytes]] = {
    "results.json": report_json,
    "report.schema.json": lambda _: schemas()["report.schema.json"],
    "results.csv": _csv,
    "summary.md": markdown.summary,
    "junit.xml": junit.junit,
}


def write_report(cells: Iterable[Cell], out: Path) -> Overview:
    with writing_to(out) as folder:
        overview = draw_site(cells, folder, list(EXPORTS))
        for name, make in EXPORTS.items():
            folder.write(name, make(overview))
    return overview
