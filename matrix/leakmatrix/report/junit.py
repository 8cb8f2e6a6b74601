"""JUnit XML: a suite for each release and a case for each cell."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, tostring

from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.rates import describe, losing
from leakmatrix.analysis.releases import MeasuredRelease
from leakmatrix.analysis.rows import Row
from leakmatrix.analysis.statements import setting
from leakmatrix.verdict.judgement import Verdict

_OPENING = '<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="leakmatrix"'
# A cell without an answer never passes.
_OUTCOMES = {
    Verdict.LEAK: "failure",
    Verdict.GROWING: "failure",
    Verdict.ERROR: "error",
    Verdict.INCONCLUSIVE: "error",
    Verdict.UNAVAILABLE: "skipped",
}


def junit(overview: Overview) -> bytes:
    totals = "".join(f' {name}="{count}"' for name, count in _totals(overview.rows).items())
    suites = (tostring(_suite(release), encoding="unicode") for release in overview.releases)
    return "\n".join([f"{_OPENING}{totals}>", *suites, "</testsuites>\n"]).encode()


def _suite(release: MeasuredRelease) -> Element:
    suite = Element("testsuite", {"name": release.name, **_totals(release.rows)})
    identities = Counter(row.identity for row in release.rows)
    for row in release.rows:
        name = row.probe + setting(row) + (f", Python {row.python}" if row.python else "")
        if identities[row.identity] > 1:
            name += f", {row.machine} {row.backend}"
        case = SubElement(suite, "testcase", classname=release.name, name=name)
        findings = (f"{each.verdict}: {describe(each, row)}" for each in row.findings)
        text = "\n".join([f"{row.look}: {row.reason_and_advice}", *findings])
        if outcome := _OUTCOMES.get(row.verdict):
            message = losing([row]) if row.verdict.keeps_growing else row.reason
            SubElement(case, outcome, message=message).text = text
        else:
            SubElement(case, "system-out").text = text
    return suite


def _totals(rows: list[Row]) -> dict[str, str]:
    counts = Counter(_OUTCOMES.get(row.verdict) for row in rows)
    totals = {
        "tests": len(rows),
        "failures": counts["failure"],
        "errors": counts["error"],
        "skipped": counts["skipped"],
    }
    return {name: str(count) for name, count in totals.items()}
