"""results.csv, in which no text becomes a spreadsheet formula."""

from leakmatrix.analysis.overview import Overview
from leakmatrix.report.dataframe import frame_of

_FORMULA_STARTS = ("=", "+", "-", "@")


def report_csv(overview: Overview) -> bytes:
    frame = frame_of(overview.rows)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].map(_not_a_formula, na_action="ignore")
    return frame.to_csv(index=False, lineterminator="\n").encode()


def _not_a_formula(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
