"""The whole report: the site, and the files for machines beside it."""

from collections.abc import Callable, Iterable
from pathlib import Path

from matrix.report import junit, markdown
from matrix.report.document import report_json, schemas
from matrix.report.folder import publish, refuse_foreign, writing_to
from matrix.report.frame import frame_of
from matrix.report.overview import Overview
from matrix.report.site import draw_site
from matrix.results.model import Cell

_FORMULA_STARTS = ("=", "+", "-", "@")


def _csv(overview: Overview) -> bytes:
    frame = frame_of(overview.rows)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].map(_not_a_formula, na_action="ignore")
    return frame.to_csv(index=False, lineterminator="\n").encode()


def _not_a_formula(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


# Each file's name, how to make it, and what tells an older copy of it from somebody else's file.
EXPORTS: dict[str, tuple[Callable[[Overview], bytes], str]] = {
    "results.json": (report_json, '"leakmatrix_report"'),
    "report.schema.json": (lambda _: schemas()["report.schema.json"], "`leakmatrix report`"),
    "results.csv": (_csv, "package,version,python,probe,device,variant,"),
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
