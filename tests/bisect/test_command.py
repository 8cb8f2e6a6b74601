import pytest
from leakmatrix.bisect.blame import blame
from leakmatrix.bisect.outcome import summarise
from leakmatrix.catalogue.specs import Release
from leakmatrix.environment.interfaces import Origin
from leakmatrix.verdict.judgement import Judgement, Verdict


@pytest.mark.slow
def test_it_finds_both_ends_of_a_real_leak_and_shares_its_results(cli, tmp_path):
    arguments = ("bisect", "multidict>=4.6.1,<=4.7.5", "--probe", "multidict_iteration", "--backend", "local")
    found = cli(*arguments, "--bad", "v4.7.1", "--json").json
    assert found["ranges"] == [
        {"last_clean": "4.6.1", "first_bad": "4.7.0", "last_bad": "4.7.3", "first_fixed": "4.7.4"}
    ]
    sides = [cell for cell in found["cells"] if cell["version"] in found["ranges"][0].values()]
    assert [len(cell["samples"]["traces"]) for cell in sides] == [2, 2, 2, 2]

    again = cli(*arguments, "--bad", "4.7.1", "--markdown", "report.md")
    assert again.stdout.splitlines()[-1] == "multidict>=4.6.1,<=4.7.5,!=4.7.0,!=4.7.1,!=4.7.2,!=4.7.3"
    assert again.stderr.count("(reused)") == len(found["cells"])
    assert "leakmatrix bisect" in (tmp_path / "report.md").read_text()


class Cell(Judgement, frozen=True, kw_only=True):
    version: str
    python: str
    environment: Origin


def cell(version, leaks, python="3.10", **packages):
    origin = Origin(backend="local", packages={"demo": version, **packages})
    return Cell(
        verdict=Verdict.LEAK if leaks else Verdict.CLEAN, reason="", version=version, python=python, environment=origin
    )


def blamed(older, newer, leaks):
    def retest(moved, python, pins):
        packages = moved.environment.packages | dict(pin.split("==") for pin in pins)
        return cell(moved.version, leaks(python, packages), python)

    return blame(older, newer, ["demo"], retest)


def test_a_dependency_that_changed_with_the_release_gets_the_blame_and_the_pin():
    older, newer = cell("1", False, numpy="1.14", six="1"), cell("2", True, numpy="1.15", six="2")
    found = blamed(older, newer, lambda python, packages: packages["numpy"] == "1.15")
    assert (found.cause, found.held) == ("environment", ("numpy",))
    assert found.differences == {"numpy": ("1.14", "1.15"), "six": ("1", "2")}
    releases = [Release(package="demo", version=version) for version in "12"]
    assert summarise(releases, {0: older, 1: newer}, {(0, 1): found}, ()).requirements == ["numpy==1.14"]


def test_python_gets_the_blame_when_the_leak_follows_it():
    found = blamed(cell("1", True, "3.10"), cell("2", False, "3.13"), lambda python, packages: python == "3.10")
    assert (found.cause, found.held) == ("environment", ("python",))


def test_the_release_keeps_the_blame_when_the_difference_stays():
    older, newer = cell("1", False, "3.7", six="1"), cell("2", True, "3.8", six="2")
    found = blamed(older, newer, lambda python, packages: packages["demo"] == "2")
    assert (found.cause, found.held, len(found.retests)) == ("release", ("python", "six"), 1)
