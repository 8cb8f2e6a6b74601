from pathlib import Path

from tests.reference import reference


def test_the_reference_page_is_current():
    page = Path(__file__).parents[1] / "docs/reference.md"
    assert page.read_text() == reference(), "Run: python -m tests.reference"
