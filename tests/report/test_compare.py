import pytest
from leakmatrix.analysis.compare import compare

from tests.report.scripted import cell, history, saved


def kinds(old, new):
    return [kind for kind, changes in compare(old, new).changes.items() for _ in changes]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("cL", "cL", []),
        ("c", "B", []),
        ("c", "L", ["new_leaks"]),
        ("?", "L", ["new_leaks"]),
        ("L", "c", ["fixes"]),
        ("L", "?", ["lost_answers"]),
        ("cL", "c", ["lost_answers"]),
        ("c!", "c", []),
        ("cc", " c", ["lost_answers"]),
        ("cc", "  c", []),
        ("c", "G", ["new_leaks"]),
        ("L", "G", []),
        ("c", " L", ["new_leaks"]),
        ("L", " c", ["fixes"]),
        ("L", "LL", ["inherited_leaks"]),
        (" L", "LL", ["new_leaks"]),
    ],
)
def test_changes(old, new, expected):
    assert kinds(history(old), history(new)) == expected


def test_a_rate_changes_only_beyond_its_interval_and_ordinary_drift():
    old = [cell(verdict="leak", rate=100)]
    assert kinds(old, [cell(verdict="leak", rate=110)]) == []
    assert kinds(old, [cell(verdict="leak", rate=200, interval=(90, 300))]) == []
    assert kinds(old, [cell(verdict="leak", rate=200)]) == ["changed_rates"]


def test_a_wheel_that_keeps_the_last_releases_number_misses_no_older_release():
    assert kinds(history("cc"), history(" c", variant="demo-1.1.0.whl")) == []


def test_the_machine_is_no_part_of_the_question():
    assert kinds([cell(verdict="leak")], [cell(verdict="leak", machine="m2")]) == []
    assert kinds([cell()], [cell(), cell(verdict="leak", machine="m2")]) == ["new_leaks"]


def test_the_command_fails_on_a_new_leak(cli, tmp_path):
    old, new = saved(tmp_path / "old", history("c")), saved(tmp_path / "new", history("L"))
    worse, better = cli("compare", old, new), cli("compare", new, old, "--json")
    assert (worse.status, better.status) == (1, 0)
    assert "demo 1.0.0, Python 3.10, calls: loses 38 B per call; was clean" in worse.stdout
    assert [(fix["old"]["verdict"], fix["new"]["verdict"]) for fix in better.json["fixes"]] == [("leak", "clean")]
    assert cli("compare", old, "absent").status == 2


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        (history("c"), history("!"), "1 cell lost an answer"),
        (history("cL"), history("c?"), "1 cell lost an answer"),
        (history("c"), history(" u"), "1 cell lost an answer"),
        ([cell(), cell(probe="gone")], history(" c"), "1 cell lost an answer"),
        (history("!"), history("c"), "Nothing could be compared"),
        (history("u"), history("u"), "Nothing could be compared"),
    ],
)
def test_the_command_does_not_pass_without_an_answer(cli, tmp_path, old, new, why):
    done = cli("compare", saved(tmp_path / "old", old), saved(tmp_path / "new", new), "--json")
    assert (done.status, done.json["new_leaks"]) == (125, [])
    assert why in done.stderr
