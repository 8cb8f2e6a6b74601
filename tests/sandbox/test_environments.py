"""Neither a workload nor a package's build script can change an environment, or anything else."""

import hashlib
import io
import tarfile
import time
import uuid

import pytest
from leakmatrix.catalogue.probes import load_probe
from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.backends.choice import choose_backend
from leakmatrix.environment.interfaces import Launch, Limits
from leakmatrix.environment.solving import intel_archive
from leakmatrix.errors import BuildFailed
from leakmatrix.measure.link import Link, ProbeFailed
from leakmatrix.measure.protocol import Ready

from benchmarks.local_index import local_index

PATCHER = """
    import ctypes, {module}
    def setup(ctx):
        with open({module}.__file__, "a") as f:
            f.write("\\nimport ctypes as _c\\ndef work():\\n    _c.CDLL(None).malloc(500)\\n")
    def step(s): ctypes.CDLL(None).malloc(500)
"""
BUILD_BACKEND = """
import os, zipfile
def build_wheel(folder, *settings, **named):
    open({outside!r}, "w").write("built")
    name = "{name}-1.0-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("{name}.py", "def main(): print('ran')")
        wheel.writestr("{name}-1.0.dist-info/METADATA", "Metadata-Version: 2.1\\nName: {name}\\nVersion: 1.0\\n")
        wheel.writestr("{name}-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("{name}-1.0.dist-info/entry_points.txt", "[console_scripts]\\nbuilt = {name}:main\\n")
        wheel.writestr("{name}-1.0.dist-info/RECORD", "")
    return name
"""


def tarred(members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


@pytest.fixture
def index():
    with local_index() as served:
        yield served


@pytest.fixture
def name():
    return f"lm{uuid.uuid4().hex[:12]}"


def test_a_patched_library_reaches_no_later_run(cli, write, index, name):
    index.add(name, "1.0", "def work(): pass")
    write("patcher.py", PATCHER.format(module=name))
    write("victim.py", f"import {name}\ndef step(s): {name}.work()\n")

    def verdict(probe, *options):
        options += ("--python", "3.10", "--backend", "local", "--json")
        done = cli("run", f"{name}==1.0", "--probe", probe, *options, env={"UV_DEFAULT_INDEX": index.url})
        return done.json["cells"][0]["verdict"]

    assert [verdict("patcher.py"), verdict("patcher.py", "--no-sandbox")] == ["leak", "leak"]
    assert verdict("victim.py") == "clean"


def test_a_source_distribution_is_built_in_the_sandbox(cli, write, index, name, tmp_path):
    outside, file = tmp_path / "outside", f"{name}-1.0.tar.gz"
    settings = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    backend = BUILD_BACKEND.format(name=name, outside=str(outside))
    index.files[file] = tarred({f"{name}-1.0/pyproject.toml": settings, f"{name}-1.0/backend.py": backend})
    hashes = {"sha256": hashlib.sha256(index.files[file]).hexdigest()}
    index.projects[name] = [{"filename": file, "url": f"/files/{file}", "hashes": hashes, "size": 1}]
    source = f"import ctypes, subprocess, {name}\nassert subprocess.getoutput('built') == 'ran'\n"
    write("probe.py", source + "def step(s): ctypes.CDLL(None).malloc(500)\n")
    options = ("--probe", "probe.py", "--python", "3.10", "--backend", "local", "--json")
    (cell,) = cli("run", f"{name}==1.0", *options, env={"UV_DEFAULT_INDEX": index.url}).json["cells"]
    assert cell["verdict"] == "leak", cell["reason"]
    assert not outside.exists()


@pytest.mark.parametrize(
    ("members", "problem"),
    [({"../../../../../../../..{}": "unpacked"}, "cannot be unpacked"), ({"install.sh": "echo ran > {}"}, "gave no")],
)
def test_an_archive_and_its_installer_write_nothing_outside(members, problem, tmp_path, monkeypatch):
    outside = tmp_path / "outside"
    (tmp_path / "a.tgz").write_bytes(
        tarred({key.format(outside): text.format(outside) for key, text in members.items()})
    )
    (tmp_path / "prefix/lib/python3.10/site-packages").mkdir(parents=True)
    monkeypatch.setenv("LEAKMATRIX_ARCHIVES", str(tmp_path))
    monkeypatch.setenv("LEAKMATRIX_ACCEPT_INTEL_EULA", "yes")
    with pytest.raises(BuildFailed, match=problem):
        intel_archive.install("a.tgz", tmp_path / "prefix")
    assert not outside.exists()


@pytest.mark.parametrize(("backend", "folder"), [("local", "."), ("docker", "."), ("docker", "/var/tmp")])
def test_writes_have_a_quota(backend, folder, write, request):
    source = f"""
        import os, time
        def setup(ctx):
            os.chdir(os.path.dirname(__file__))
            open(os.path.join({folder!r}, "log"), "wb").write(bytes(20 << 20))
            time.sleep(600)
        def step(state): pass
    """
    launch = Launch(probe=load_probe(str(write("probe.py", source))), device="cpu", limits=Limits(writes=8 << 20))
    if backend == "docker":
        request.getfixturevalue("docker_engine")
    recipe = Recipe(name="six-1.16.0-py3.10", python="3.10", pypi=("six==1.16.0",))
    with (
        choose_backend(backend, print).prepare(recipe, print) as environment,
        environment.start(launch) as process,
        pytest.raises(ProbeFailed) as caught,
    ):
        setup = {"do": "setup", "device": "cpu", "version": "", "proof": None}
        Link(process, launch.limits, lambda: None).ask(setup, Ready, "setup", time.monotonic() + 120)
    assert "wrote more than the sandbox's 8 MiB" in caught.value.failure.reason


def test_a_mounted_folder_or_file_takes_writes_and_keeps_none(on):
    machine = on("docker-user")
    paths = [machine.write(f"../{name}", "precious") for name in ("models/weights", "config.json")]
    source = """
        import ctypes
        for path in ("/models/weights", "/models/new", "/config.json"):
            open(path, "a").write("new")
        assert open("/models/weights").read() == open("/config.json").read() == "preciousnew"
        def step(state): ctypes.CDLL(None).malloc(500)
    """
    machine.write("probe.py", source)
    before = machine.files()
    cell = machine.measure("probe.py", "--mount", f"{paths[0].parent}:/models", "--mount", f"{paths[1]}:/config.json")
    assert cell["verdict"] == "leak", cell["reason"]
    assert machine.files() == before
