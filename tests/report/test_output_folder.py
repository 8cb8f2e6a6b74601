import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from leakmatrix.errors import UsageError
from leakmatrix.report.exports import EXPORTS, write_report
from leakmatrix.report.output_folder import LIST, LOCK, OutputFolder
from leakmatrix.report.site.pages import write_site

from tests.report.scripted import assert_links_resolve, history, words

OURS = ["index.html", "leakmatrix.css", "packages/demo.html", "releases/demo_1.0.0.html", *EXPORTS]


def contents(out):
    return {str(path.relative_to(out)): path.read_bytes() for path in out.rglob("*") if path.is_file()}


def test_stale_pages_are_removed_but_not_copies_or_edited_ones(tmp_path):
    write_site(history("cccc"), tmp_path)
    shutil.copy(tmp_path / "packages/demo.html", tmp_path / "packages/demo-backup.html")
    shutil.copy(tmp_path / "releases/demo_1.1.0.html", tmp_path / "releases/demo_9.html")
    with (tmp_path / "releases/demo_1.2.0.html").open("a") as page:
        page.write("my note")
    write_site(history("c"), tmp_path)
    left = {page.stem for folder in ("packages", "releases") for page in (tmp_path / folder).iterdir()}
    assert left == {"demo", "demo-backup", "demo_1.0.0", "demo_1.2.0", "demo_9"}


@pytest.mark.parametrize("name", OURS)
def test_an_edited_file_is_refused_before_anything_changes(tmp_path, name):
    write_report(history("c"), tmp_path)
    with (tmp_path / name).open("a") as file:
        file.write("my note")
    before = contents(tmp_path)
    with pytest.raises(UsageError, match=f"{name} was not written by leakmatrix"):
        write_report(history("LL"), tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", [*OURS, LIST, LOCK])
def test_somebody_elses_file_stays_though_it_looks_like_ours(tmp_path, name):
    write_report(history("c"), tmp_path / "model")
    theirs = tmp_path / "out" / name
    theirs.parent.mkdir(parents=True)
    content = (tmp_path / "model" / name).read_bytes() if name in OURS else b"mine"
    theirs.write_bytes(content)
    with pytest.raises(UsageError, match="not written by leakmatrix"):
        write_report(history("L"), tmp_path / "out")
    assert theirs.read_bytes() == content


def test_a_link_stays_and_the_list_reaches_nothing_outside(tmp_path):
    out = write_site(history("c"), tmp_path / "out").parent
    shutil.copy(out / "index.html", tmp_path / "index.html")
    [entry] = (line for line in (out / LIST).read_text().splitlines() if line.endswith(" index.html"))
    with (out / LIST).open("a") as listed:
        print(entry.replace("index", "../index"), file=listed)
    write_site(history("c"), out)
    (out / "index.html").unlink()
    (out / "index.html").symlink_to(tmp_path / "index.html")
    with pytest.raises(UsageError):
        write_site(history("L"), out)
    assert (out / "index.html").is_symlink() and (tmp_path / "index.html").is_file()


def test_a_site_from_before_the_list_is_replaced_and_nothing_is_removed(tmp_path):
    mark = '<meta name="generator" content="leakmatrix">'
    (tmp_path / "packages").mkdir()
    old = {"index.html": f'{mark}<link href="leakmatrix.css">', "leakmatrix.css": "a {}", "results.csv": "package,"}
    for name, text in (old | {"packages/demo.html": mark, "packages/demo-backup.html": mark}).items():
        (tmp_path / name).write_text(text)
    with pytest.raises(UsageError, match=r"results\.csv"):
        write_report(history("L"), tmp_path)
    assert "38 B" in words(write_site(history("L"), tmp_path))
    assert (tmp_path / "packages/demo-backup.html").read_text() == mark


def test_an_interrupted_report_is_finished_by_the_next(tmp_path, monkeypatch):
    write_report(history("cc"), tmp_path / "out")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(OutputFolder, "remove_stale_pages", lambda _: 1 / 0)
        write_report(history("LLL"), tmp_path / "out")
    write_site(history("Q"), tmp_path / "out")
    for out in ("out", "fresh"):
        write_report(history("c"), tmp_path / out)
    assert contents(tmp_path / "out") == contents(tmp_path / "fresh")


def test_writers_at_once_leave_one_whole_site(tmp_path):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: write_site(history("cLLc", package=name), tmp_path), "abc"))
    assert len(list((tmp_path / "releases").iterdir())) == 4
    assert_links_resolve(tmp_path)
