import platform
import subprocess
import sys
import venv
from importlib import metadata

import pytest
from leakmatrix.analysis.audit import audit
from leakmatrix.analysis.overview import Overview
from leakmatrix.analysis.pins import pins_in
from leakmatrix.errors import UsageError
from leakmatrix.plan.pins.files import MOST_BYTES
from leakmatrix.plan.pins.pin_file import Pin

from tests.report.scripted import cell, history, saved


@pytest.mark.parametrize(
    ("text", "name", "version"),
    [
        ("\ufeffDemo == 1.1.0  # why\r\n\r\n", "demo", "1.1.0"),
        ("demo[a,b]==1.1.0 ; python_version >= '3'", "demo", "1.1.0"),
        ("demo==1.1.0 \\\r\n  --hash=sha256:aa \\\r\n  --hash=sha256:bb\r\n  # via x", "demo", "1.1.0"),
        ("--index-url https://example.org/simple\n--pre\n\tdemo===1.1.0", "demo", "1.1.0"),
        ("# a comment \\\ndemo==1.1.0+cpu", "demo", "1.1.0+cpu"),
        ("demo>=1,==1.1.0", "demo", "1.1.0"),
        ("demo>=1.1", "demo", None),
        ("demo==1.*", "demo", None),
        ("demo @ https://example.org/demo-1.1.0%2Bcpu-py3-none-any.whl#sha256=aa", "demo", "1.1.0+cpu"),
        ("demo @ file:///build/work", "demo", None),
        ("wheels/demo-1.1.0-py3-none-any.whl", "demo", "1.1.0"),
        ("-e git+https://me:secret@example.org/x.git@main#egg=demo", "demo", None),
        ("https://me:secret@example.org/", "example.org", None),
        ("-e .", ".", None),
    ],
)
def test_lines_as_people_write_them(tmp_path, text, name, version):
    (tmp_path / "r.txt").write_bytes(text.encode())
    assert [(pin.name, pin.version) for pin in pins_in(tmp_path / "r.txt").pins] == [(name, version)]


@pytest.mark.parametrize(
    ("marker", "options", "status"),
    [
        ("python_version < '3.0'", [], 0),
        ("sys_platform == 'win32'", [], 0),
        ("python_version >= '3.8' and sys_platform == 'linux'", [], 1),
        ("python_version < '3.10'", ["--python", "3.9"], 1),
        ("python_version < '3.10'", ["--python", sys.executable], 0),
    ],
)
def test_a_pin_whose_marker_does_not_hold_is_left_out_and_named(cli, tmp_path, write, marker, options, status):
    results = saved(tmp_path / "results", history("L"))
    done = cli("audit", write("r.txt", f"demo==1.0.0 ; {marker}"), "--results", results, *options)
    assert (done.status, "demo==1.0.0" in done.stderr) == (status, not status)


def test_markers_are_evaluated_for_a_python_that_the_project_allows(write):
    packages = (
        f'[[packages]]\nname = "demo"\nversion = "{version}"\nmarker = "python_version {test} \'3.10\'"\n'
        f'wheels = [{{ url = "https://example.org/demo-{version}-py3-none-any.whl", hashes = {{ sha256 = "aa" }} }}]\n'
        for version, test in (("1.0", "<"), ("2.0", ">="))
    )
    head = 'lock-version = "1.0"\ncreated-by = "x"\nrequires-python = ">=3.8,<3.10"\n'
    assert entries(write("pylock.toml", head + "".join(packages))) == {"demo": "1.0"}


def test_includes_are_followed_from_their_own_folder_and_may_loop(tmp_path, write):
    (tmp_path / "more").mkdir()
    write("more/base.txt", "-r ../r.txt\n--constraint=pins.txt")
    write("more/pins.txt", "demo==1.1.0")
    pins = pins_in(write("r.txt", "demo\n-r more/base.txt")).pins
    assert [(one.version, one.status) for one in audit(pins, Overview(history("cL")))] == [("1.1.0", "leak")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a==1\ndemo=1.1.0", "line 2: 'demo=1.1.0' is not a requirement"),
        (b"-r absent.txt", "absent.txt: No such file"),
        (b"-r https://example.org/r.txt", "includes a URL"),
        ("demo==1".encode("utf-16-le"), "not UTF-8"),
        (b"demo==1 # caf\xe9", "not UTF-8"),
        (b"#" * (MOST_BYTES + 1), "larger than the limit"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "r.txt").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        pins_in(tmp_path / "r.txt")


@pytest.mark.parametrize(
    ("version", "status"),
    [
        *(("1.1", "leak"), ("v1.1.0+cpu", "leak"), ("1.0.0", "no_leak_seen")),
        *(("1.1.1", "untested"), ("1.1.0.post1", "untested"), ("1.3.0", "untested"), (None, "untested")),
    ],
)
def test_only_a_measured_release_gets_a_verdict(version, status):
    [audited] = audit([Pin(name="DEMO", version=version)], Overview(history("cLL?c")))
    assert audited.status == status


def test_a_community_build_is_found_by_the_name_that_installs_it():
    overview = Overview([cell("2018 R5", "leak", package="openvino", order="2018.5", community="someone")])
    [audited] = audit([Pin(name="opencv_python_inference_engine", version="4.0.1.3")], overview)
    assert audited.status == "leak"
    assert "community build" in audited.summary


def test_the_command_names_the_operation_and_the_way_out(cli, tmp_path, write):
    results = saved(tmp_path / "results", history("cLLc", operation="empty array"))
    done = cli("audit", write("r.txt", "demo==1.1.0\nother==2"), "--results", results)
    assert done.status == 1
    assert "It loses 38 B per empty array. Not in 1.3.0, nor in 1.0.0." in done.stdout
    assert "Untested: other 2." in done.stdout
    assert cli("audit", write("r.txt", "demo==1.3.0"), "--results", results).status == 0


def test_without_a_file_this_environment_is_audited(cli, tmp_path):
    results = saved(tmp_path / "results", [cell(metadata.version("click"), "leak", package="click")])
    done = cli("audit", "--results", results, "--json")
    assert [one["package"] for one in done.json["packages"] if one["status"] == "leak"] == ["click"]


def test_pins_can_come_through_a_pipe_and_the_build_is_named():
    command = [sys.executable, "-m", "leakmatrix", "audit", "/dev/stdin"]
    done = subprocess.run(command, input="torch==1.6.0\n", capture_output=True, text=True)
    assert done.returncode == 1
    assert "Build measured: conda-forge." in done.stdout


def entries(path):
    return {pin.name: pin.version or pin.specifier for pin in pins_in(path).pins}


PYPROJECT = """
[project]
name = "shop"
dependencies = ["NumPy == 2.3.1", "pandas[xml]>=2,<3 ; os_name == 'posix'", "mine==1.0", "ujson==5.4.0"]
optional-dependencies.images = ["pillow==11.2.1"]

[dependency-groups]
test = ["pytest", { include-group = "lint" }]

[tool.uv]
override-dependencies = ["ujson==5.12.0"]
sources = { mine = { path = "../mine" }, numpy = { index = "mirror" } }
"""
POETRY = """
[tool.poetry.dependencies]
python = "3.12.6"
numpy = "2.3.1"
pandas = { version = "^2.1", extras = ["xml"] }
uvloop = "^0.11.1"
scipy = [{ version = "~1.7", python = "<3.10" }]
mine = { git = "https://example.org/mine" }

[tool.poetry.group.dev.dependencies]
ujson = ">=5.4, !=5.5.0"
"""
ENVIRONMENT = """\
name: shop
channels: [conda-forge]
dependencies:
  - python=3.12.6=hc5c86c4_0_cpython
  - conda-forge::pytorch=2.9.1  # why
  - numpy ==2.3
  - pandas=2.2
  - scipy >=1.7,<2
  - libgcc
  - sel(linux): uvloop=0.11.1
  - pip:
      - --no-deps
      - ujson==5.4.0
      - -r more.txt
"""


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
@pytest.mark.parametrize("is_renamed", [False, True])
@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "pyproject.toml",
            PYPROJECT,
            {"numpy": "2.3.1", "pandas": "<3,>=2", "mine": "", "pillow": "11.2.1", "pytest": "", "ujson": "5.12.0"},
        ),
        (
            "pyproject.toml",
            POETRY,
            {"python": "3.12.6", "numpy": "2.3.1", "pandas": "<3.0,>=2.1", "uvloop": "<0.12.0,>=0.11.1", "mine": ""}
            | {"ujson": "!=5.5.0,>=5.4"},
        ),
        (
            "environment.yml",
            ENVIRONMENT,
            {
                "python": "3.12.6",
                "pytorch": "2.9.1",
                "numpy": "2.3",
                "pandas": "==2.2.*",
                "scipy": "<2,>=1.7",
                "libgcc": "",
            }
            | {"uvloop": "0.11.1", "ujson": "5.4.0", "pillow": "11.2.1"},
        ),
    ],
    ids=["project", "poetry", "conda"],
)
def test_project_files_under_any_name(tmp_path, write, name, text, expected, is_renamed, start, line_end):
    write("more.txt", "pillow==11.2.1")
    path = tmp_path / ("old" if is_renamed else name)
    path.write_bytes((start + text.replace("\n", line_end)).encode())
    assert entries(path) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("pyproject.toml", '[project]\ndynamic = ["dependencies"]', "dynamic"),
        ("pyproject.toml", "[tool.ruff]\nline-length = 1", "declares no dependencies"),
        ("pyproject.toml", '[project]\ndependencies = "numpy"', "project.dependencies"),
        ("pyproject.toml", '[project]\ndependencies = ["numpy=2"]', "pyproject.toml: 'numpy=2' is not a requirement"),
        ("environment.yml", "dependencies:\n\t- https://me:secret@example.org", "line 2: not valid YAML"),
        ("environment.yml", "dependencies:\n- numpy>>>2", "not a conda package"),
        ("environment.yml", "services: {}", "not a conda environment file"),
        ("environment.yml", "dependencies: " + "[" * 600, "not a conda environment file"),
        ("environment.yml", "#" * 300_000, "larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_project_file_is_refused_with_the_cause(write, name, text, message):
    with pytest.raises(UsageError, match=message) as caught:
        pins_in(write(name, text))
    assert "secret" not in str(caught.value)


def test_another_interpreter_is_audited_with_its_own_packages(cli, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    for name in ("Demo", "checkout"):
        (packages / f"{name}-1.1.0.dist-info").mkdir()
        (packages / f"{name}-1.1.0.dist-info/METADATA").write_text(f"Name: {name}\nVersion: 1.1.0\n")
    (packages / "checkout-1.1.0.dist-info/direct_url.json").write_text('{"vcs_info": {}}')
    (packages / "noise.pth").write_text("import sys; sys.stdout.write('hello')\n")
    results = saved(tmp_path / "results", history("cLc"))
    done = cli("audit", "--python", tmp_path / "env/bin/python", "--results", results, "--json")
    assert [(one["package"], one["version"], one["status"]) for one in done.json["packages"]] == [
        ("checkout", None, "untested"),
        ("demo", "1.1.0", "leak"),
        ("python", platform.python_version(), "untested"),
    ]
    for wrong in ("/bin/true", tmp_path / "absent"):
        assert cli("audit", "--python", wrong, "--results", results).status == 2


@pytest.mark.parametrize(
    ("letters", "version", "is_probable", "note"),
    [
        ("L Lc", "1.1.0", True, "It lies between 1.0.0 and 1.2.0, which both lose 38 B per call. Not in 1.3.0."),
        ("L!L", "1.1.0", True, "It lies between 1.0.0 and 1.2.0, which both lose 38 B per call. No fix was measured."),
        ("L c", "1.1.0", False, "Not ruled out: 1.0.0 loses 38 B per call. Not in 1.2.0."),
        ("cL", "1.9.0", False, "Not ruled out: 1.1.0 loses 38 B per call. No fix was measured."),
        ("Lc L", "1.0.5", False, "Not ruled out: 1.0.0 loses 38 B per call. Not in 1.1.0."),
        ("Lc cL", "1.2.0", False, None),
        ("LLc", "2.2.0", False, None),
        ("LLc", "0.1.0", False, None),
        ("L L", "nightly", False, None),
    ],
)
def test_an_unmeasured_release_hears_only_of_leaks_that_bear_on_it(letters, version, is_probable, note):
    [audited] = audit([Pin(name="demo", version=version)], Overview(history(letters)))
    assert (audited.status, audited.probably_leaks) == ("untested", is_probable)
    assert audited.notes == ((note,) if note else ())


def test_a_clean_probe_does_not_hide_a_leak_on_both_sides():
    overview = Overview([*history("L L"), *history(" c ", probe="other")])
    [audited] = audit([Pin(name="demo", version="1.1.0")], overview)
    assert audited.probably_leaks
    assert audited.summary == "demo 1.1.0 probably leaks (1 of 2 operations tried)."


def test_a_release_that_refuses_the_operation_is_not_free_of_its_leak():
    verdicts = {"5.3.0": "clean", "5.4.0": "leak", "5.12.0": "clean"}
    overview = Overview(cell(*each, package="ujson", probe="ujson_big_int") for each in verdicts.items())
    refusing, leaking = audit([Pin(name="ujson", version=version) for version in ("5.3.0", "5.4.0")], overview)
    assert refusing.status == "untested"
    assert refusing.notes == ("No answer for one call: that only fails in this release.",)
    assert (leaking.leaks[0].nearest_earlier, leaking.leaks[0].nearest_later) == (None, "5.12.0")


@pytest.mark.parametrize(("allowed", "leaking"), [("", "1.2.0 and 1.1.0"), (">=1.2", "1.2.0"), (">1.2", "")])
def test_a_range_is_told_of_the_leaking_releases_that_it_allows(allowed, leaking):
    [audited] = audit([Pin(name="demo", version=None, specifier=allowed)], Overview(history("cLLc")))
    assert audited.notes == (f"It allows releases known to keep growing: {leaking}.",) * bool(leaking)


def test_leaks_come_first_and_the_untested_take_one_line(cli, tmp_path, write):
    cells = [*history("c", package="a"), *history("L L", package="b"), *history("L", package="c")]
    pins = ["a==1.0.0", "b==1.1.0", "c==1.0.0", *(f"other{number}==1" for number in range(300))]
    done = cli("audit", write("r.txt", "\n".join(pins)), "--results", saved(tmp_path / "results", cells))
    lines = [line for line in done.stdout.splitlines() if line[:1].strip()]
    assert lines[0] == "303 packages: 1 with a known leak, 1 with a probable leak, 1 with no leak seen, 300 untested."
    assert [line.split()[0] for line in lines[1:]] == ["c", "b", "No", "Untested:"]
    assert lines[-1].endswith("more.") and len(lines[-1]) < 120
