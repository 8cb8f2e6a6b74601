"""results.csv, in which no text becomes a spreadsheet formula."""

import csv
import io

import msgspec

from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.rows import Record

_FORMULA_STARTS = ("=", "+", "-", "@")


def report_csv(overview: Overview) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(Record.__struct_fields__)
    writer.writerows(map(_field, msgspec.structs.astuple(row.record())) for row in overview.rows)
    return text.getvalue().encode()


def _field(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    return msgspec.json.encode(value).decode() if isinstance(value, tuple) else value
