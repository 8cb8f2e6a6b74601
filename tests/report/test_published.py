from pathlib import Path

import pytest

from matrix.report.exports import write_report
from matrix.results.store import read_all
from matrix.verdict.rule import judge

REPORTS = Path(__file__).parents[2] / "reports"


@pytest.fixture(scope="module")
def published():
    return list(read_all([REPORTS / "results"], pytest.fail))


def test_every_published_verdict_follows_from_its_samples(published):
    assert len(published) == len(list(REPORTS.glob("results/cells/*")))
    assert [cell.command for cell in published if judge(cell.samples).verdict != cell.verdict] == []


def test_the_published_site_is_drawn_from_the_published_results(published, tmp_path):
    write_report(published, tmp_path)
    assert (tmp_path / "index.html").read_text() == (REPORTS / "site/index.html").read_text(), "run nox -s report"
