"""An option that names a file never overwrites one of the user's."""

import pytest
from leakmatrix.cli.measuring import write_markdown
from leakmatrix.errors import UsageError


@pytest.mark.parametrize(
    "command", [("explain", "--probe", "p.py"), ("bisect", "six", "--probe", "p.py"), ("hunt", "--tests", ".")]
)
def test_the_readme_stays_and_nothing_is_measured(cli, write, tmp_path, command):
    write("p.py", "def step(state): pass\n")
    readme = write("README.md", "# leakmatrix found this\n")
    done = cli(*command, "--markdown", "README.md")
    assert (done.status, "README.md was not written by leakmatrix" in done.stderr) == (2, True)
    assert readme.read_text() == "# leakmatrix found this\n"
    assert not (tmp_path / "leakmatrix-results").exists()


def test_a_report_is_replaced_until_the_user_makes_it_theirs(tmp_path):
    report, copy, link = (tmp_path / name for name in ("bug.md", "copy.md", "link.md"))
    write_markdown(report, "first\n")
    write_markdown(report, "second\n")
    assert report.read_text().startswith("second\n")
    copy.write_bytes(report.read_bytes())
    link.symlink_to("missing.md")
    report.write_text("My own notes.\n" + report.read_text())
    for path in (report, copy, link):
        with pytest.raises(UsageError):
            write_markdown(path, "third\n")
    assert report.read_text().startswith("My own notes.\nsecond\n")
