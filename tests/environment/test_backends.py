"""What both back ends must do alike."""

import io
import tarfile
from pathlib import Path

import pytest
from leakmatrix import agent
from leakmatrix.catalogue.recipes import catalogue_recipes
from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.backends.choice import choose_backend
from leakmatrix.environment.solving import intel_archive
from leakmatrix.environment.solving.lock import find_lock
from leakmatrix.errors import BuildFailed, Unavailable, UsageError
from leakmatrix.plan.cells import Image
from msgspec.structs import replace


@pytest.mark.slow
def test_a_real_framework_runs_from_its_bundled_lock(backend, evaluate):
    recipe = next(each for each in catalogue_recipes(["mxnet-mkl"]) if each.name == "mxnet-mkl-1.3.1-py3.6")
    with backend.prepare(recipe, print) as environment:
        seen = evaluate(environment, "[mxnet.__version__, mxnet.nd.ones(3).asnumpy().tolist()]", "import mxnet")

    assert seen == ["1.3.1", [1, 1, 1]]
    assert backend.is_built(recipe)
    assert environment.origin == backend.identify(recipe, print)
    assert environment.origin.packages["mxnet-mkl"] == "1.3.1"
    assert environment.origin.lock == choose_backend("local", print).identify(recipe, print).lock


def test_a_wheel_finds_the_system_libraries_that_manylinux_promises(backend, evaluate):
    [recipe] = (each for each in catalogue_recipes(["ujson"]) if each.pypi == ("ujson==5.4.0",))
    with backend.prepare(recipe, print) as environment:
        assert evaluate(environment, "ujson.__version__", "import ujson") == "5.4.0"  # it links libstdc++


@pytest.mark.slow
def test_the_agent_runs_on_python_27(backend, evaluate):
    with backend.prepare(Recipe(name="six", python="2.7", pypi=("six==1.16.0",)), print) as environment:
        assert evaluate(environment, "[sys.version[:3], six.__version__]", "import six") == ["2.7", "1.16.0"]
        sources = {path.parent.name + path.name: path.read_text() for path in Path(agent.__file__).parent.rglob("*.py")}
        compiled = f"len([compile(text, name, 'exec') for name, text in {sources!r}.items()])"
        assert evaluate(environment, compiled) == len(sources) > 40


def test_a_probe_sees_the_recipe_s_variables_and_none_of_the_user_s(backend, six, evaluate, monkeypatch):
    monkeypatch.setenv("SECRET_TOKEN", "hunter2")
    monkeypatch.setenv("PYTHONPATH", "/elsewhere")
    recipe = replace(six, library_dirs=("lib",), variables=(("OF_RECIPE", "a b"),))
    with backend.prepare(recipe, print) as environment:
        variables, prefix = evaluate(environment, "[dict(os.environ), sys.prefix]", variables={"OF_USER": "$(x)"})

    assert "SECRET_TOKEN" not in variables
    (hook,) = variables["PYTHONPATH"].split(":")  # the agent's own, for the workload's child processes
    assert hook.endswith("/child_hook")
    assert (variables["OF_RECIPE"], variables["OF_USER"]) == ("a b", "$(x)")
    assert variables["LD_LIBRARY_PATH"] == f"{prefix}/lib"
    assert variables["PATH"].startswith(f"{prefix}/bin:")
    assert variables["HOME"] != str(Path.home())
    assert environment.origin.lock != backend.identify(six, print).lock


def test_data_tools_and_output_reach_a_probe_in_a_private_folder(backend, six, evaluate, tmp_path):
    for name in ("data", "tool", "output"):
        (tmp_path / name).mkdir()
    (tmp_path / "data" / "table.txt").write_text("beside")
    (tmp_path / "data" / "table.txt").chmod(0o600)
    (tmp_path / "tool" / "name.txt").write_text("tool")
    body = f"""
        data = open(os.path.join(os.path.dirname(__file__), "data", "table.txt")).read()
        tool = open("{tmp_path}/tool/name.txt").read()
        with open(os.environ["LEAKMATRIX_OUTPUT"] + "/out.txt", "w") as out: out.write("out")
    """
    with backend.prepare(six, print) as environment:
        seen = evaluate(environment, "[data, tool]", body, tools=[tmp_path / "tool"], output=tmp_path / "output")

    assert seen == ["beside", "tool"]
    assert (tmp_path / "output" / "out.txt").read_text() == "out"
    assert not (tmp_path / "output").stat().st_mode & 0o002


def test_an_image_needs_docker():
    with pytest.raises(UsageError, match="local back end cannot run an image"):
        choose_backend("local", print).identify(Image("production"), print)


def test_auto_falls_back_in_one_line_without_an_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/nothing.sock")
    said = []
    assert choose_backend("auto", said.append).name == "local"
    assert said == ["Using the local back end: no Docker engine answers."]


ARCHIVE = "l_openvino_toolkit_p_2018.3.343.tgz"
INSTALLER = """
set -e
[ "$1" = -s ] && . "./$2"
[ "$ACCEPT_EULA" = accept ]
[ "$INTEL_SW_IMPROVEMENT_PROGRAM_CONSENT" = no ]
sdk="$PSET_INSTALL_DIR/computer_vision_sdk_2018.3.343"
engine="$sdk/deployment_tools/inference_engine"
ours="$(dirname "$(command -v python)")/../lib"
for system in centos_7.4 ubuntu_16.04; do mkdir -p "$engine/lib/$system/intel64"; done
touch "$engine/lib/centos_7.4/intel64/libinference_engine.so"
cp "$ours/libz.so.1" "$engine/lib/ubuntu_16.04/intel64/libinference_engine.so"
mkdir -p "$sdk/bin" "$engine/external/mkltiny_lnx/lib"
cp "$ours/libz.so.1" "$engine/external/mkltiny_lnx/lib/libmkl_tiny.so"
for folder in python2.7/ubuntu16 python3.10/centos7 python3.10/ubuntu16; do
    mkdir -p "$sdk/python/$folder/openvino/inference_engine"
    touch "$sdk/python/$folder/openvino/"{,inference_engine/}__init__.py
done
echo 'from ctypes import CDLL; CDLL("libmkl_tiny.so"); ENGINE = CDLL("libinference_engine.so")' \\
    > "$sdk/python/python3.10/ubuntu16/openvino/inference_engine/__init__.py"
echo 'echo "[setupvars.sh] OpenVINO environment initialized"' > "$sdk/bin/setupvars.sh"
ln -s "$sdk" "$PSET_INSTALL_DIR/computer_vision_sdk"
"""


def write_archive(folder, installer):
    """Laid out as Intel's scripts expect, with a setupvars.sh that adds nothing, as on Debian. Its bytes never vary."""
    with tarfile.open(folder / ARCHIVE, "w") as archive:
        member = tarfile.TarInfo("l_openvino_toolkit_p_2018.3.343/install.sh")
        member.size = len(installer)
        archive.addfile(member, io.BytesIO(installer.encode()))


@pytest.fixture
def archive_recipe(tmp_path, monkeypatch):
    write_archive(tmp_path, INSTALLER)
    monkeypatch.setenv("LEAKMATRIX_ARCHIVES", str(tmp_path))
    monkeypatch.setenv("LEAKMATRIX_ACCEPT_INTEL_EULA", "yes")
    return Recipe(name="openvino-from-archive", python="3.10", archive=ARCHIVE)


@pytest.mark.parametrize(("removed", "lack"), [("$engine/lib", "libinference_engine"), ("$sdk/python", "python3.10")])
def test_an_installer_that_leaves_out_the_engine_has_failed(removed, lack, archive_recipe, tmp_path):
    write_archive(tmp_path, f'{INSTALLER}rm -r "{removed}"')
    (tmp_path / "prefix/lib/python3.10/site-packages").mkdir(parents=True)
    (tmp_path / "prefix/lib/libz.so.1").touch()
    (tmp_path / "prefix/bin").mkdir()
    (tmp_path / "prefix/bin/python").touch(0o755)
    with pytest.raises(BuildFailed, match=f"gave no .*{lack}"):
        intel_archive.install(ARCHIVE, tmp_path / "prefix")


def test_an_archive_is_installed_and_found(backend, archive_recipe, evaluate):
    with backend.prepare(archive_recipe, print) as environment:
        assert evaluate(environment, "hasattr(ENGINE, 'deflate')", "from openvino.inference_engine import ENGINE")
    assert environment.origin.packages[ARCHIVE].startswith("sha256:")


@pytest.mark.parametrize(
    ("unset", "reason"),
    [
        ("LEAKMATRIX_ARCHIVES", f"Intel's archive is needed: supply {ARCHIVE}"),
        ("LEAKMATRIX_ACCEPT_INTEL_EULA", "licence"),
    ],
)
def test_an_archive_needs_the_file_and_the_licence(unset, reason, archive_recipe, own_cache, monkeypatch):
    monkeypatch.delenv(unset)
    backend = choose_backend("local", print)
    with pytest.raises(Unavailable, match=reason):
        backend.identify(archive_recipe, print)
    assert find_lock(archive_recipe) is None
    assert not backend.is_built(archive_recipe)
