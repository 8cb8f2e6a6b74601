import pytest
from leakmatrix.errors import UsageError
from leakmatrix.plan.cells import Request
from leakmatrix.plan.settings import with_project_settings

SETTINGS = """\
targets = ["ujson>=5.2"]
probes = ["mine.py", "ujson_big_int"]
pythons = ["3.10"]
with = ["six==1.15", "idna"]
env = { A = "1", B = "2" }
budget = 20
"""


@pytest.mark.parametrize(("name", "header"), [("leakmatrix.toml", ""), ("pyproject.toml", "[tool.leakmatrix]\n")])
def test_settings_fill_an_empty_request(tmp_path, write, name, header):
    probe = write("mine.py", "")
    (tmp_path / name).write_text(header + SETTINGS, encoding="utf-8-sig", newline="\r\n")
    assert with_project_settings(Request(), tmp_path) == Request(
        targets=("ujson>=5.2",),
        probes=(str(probe), "ujson_big_int"),
        pythons=("3.10",),
        requirements=("idna", "six==1.15"),
        variables=(("A", "1"), ("B", "2")),
        budget=20,
    )


def test_the_command_line_wins(tmp_path, write):
    write("leakmatrix.toml", SETTINGS)
    typed = Request(targets=("orjson",), images=("api",), requirements=("six",), variables=(("A", "9"),), budget=3)
    merged = with_project_settings(typed, tmp_path)
    assert (merged.targets, merged.pythons, merged.budget) == (("orjson",), (), 3)
    assert (merged.requirements, merged.variables) == (("idna", "six"), (("A", "9"), ("B", "2")))
    assert with_project_settings(Request(full=True), tmp_path) == Request(full=True)


def test_a_project_without_settings_changes_nothing(tmp_path, write):
    assert with_project_settings(Request(), tmp_path) == Request()
    write("pyproject.toml", "[tool.ruff]")
    assert with_project_settings(Request(), tmp_path) == Request()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("target = []", "Did you mean targets?"),
        ("pythons = [3.10]", "Expected `str`"),
        ("targets = [", "not valid TOML"),
    ],
)
def test_wrong_settings_are_explained(tmp_path, write, text, message):
    write("leakmatrix.toml", text)
    with pytest.raises(UsageError, match=r"leakmatrix\.toml") as caught:
        with_project_settings(Request(), tmp_path)
    assert message in f"{caught.value} {caught.value.advice}"
