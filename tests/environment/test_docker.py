import base64
import hashlib
import io
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import contextmanager, suppress

import psutil
import pytest
from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.backends.choice import choose_backend
from leakmatrix.environment.backends.docker.base_image import present_base
from leakmatrix.environment.backends.docker.engine import OWNER_LABEL, RUN_LABEL, NoEngine, owner
from leakmatrix.environment.cleaning import clean
from leakmatrix.environment.devices import gpu_name
from leakmatrix.environment.interfaces import Limits
from leakmatrix.errors import Unavailable, UsageError
from leakmatrix.plan.cells import Image
from msgspec.structs import replace


@pytest.fixture
def environment(docker_backend, six):
    with docker_backend.prepare(six, print) as prepared:
        yield prepared


@pytest.fixture
def own_images(environment, own_cache):
    """A cache of its own, over the interpreter's image that all tests share."""
    yield choose_backend("docker", print)
    clean()


@pytest.fixture
def derive(docker_engine):
    """Builds an image as a user would."""
    tags = []

    def build(parent, *lines):
        tags.append(f"leakmatrix-test-{uuid.uuid4().hex}")
        text = "\n".join([f"FROM {parent}", f"LABEL test={tags[-1]}", *lines])
        docker_engine.images.build(fileobj=io.BytesIO(text.encode()), tag=tags[-1], network_mode="none", rm=True)
        return tags[-1]

    yield build
    for tag in tags:
        docker_engine.images.remove(tag)


def test_a_container_is_confined(environment, evaluate):
    body = """
        import subprocess
        status = dict(line.split(":\\t", 1) for line in open("/proc/self/status").read().splitlines() if ":\\t" in line)
        folders = ["/var/tmp", os.path.dirname(__file__), "/leakmatrix/agent"]
        script = os.path.expanduser("~/script")
        with open(script, "w") as stream: stream.write("#!/bin/sh\\necho ran")
        os.chmod(script, 0o755)
        seen = {
            "user": os.getuid(),
            "capabilities": int(status["CapBnd"], 16),
            "no_new_privileges": status["NoNewPrivs"],
            "interfaces": [line.split()[0] for line in open("/proc/net/route")][1:],
            "writable": [folder for folder in folders if not os.statvfs(folder).f_flag & os.ST_RDONLY],
            "script": subprocess.check_output([script], text=True),
        }
    """
    assert evaluate(environment, "seen", body) == {
        "user": os.getuid(),
        "capabilities": 0 if os.getuid() else 0b1010,  # root may write to others' files, as it may outside
        "no_new_privileges": "1",
        "interfaces": [],
        "writable": ["/var/tmp", "/leakmatrix/probe"],
        "script": "ran\n",
    }


def test_threads_are_limited(environment, evaluate):
    body = """
        import threading, time
        try:
            for _ in range(200): threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        except RuntimeError: pass
    """
    assert 20 < evaluate(environment, "threading.active_count()", body, limits=Limits(tasks=40)) <= 40


@pytest.mark.parametrize(("body", "blamed"), [("data = b'x' * (400 << 20)", True), ("os.kill(os.getpid(), 9)", False)])
def test_memory_is_limited_and_blamed_only_when_it_ran_out(environment, running, body, blamed):
    with running(environment, body, limits=Limits(memory=128 << 20)) as process:
        assert json.loads(process.receive(60)) == {"event": "exited", "code": -9}
        assert process.out_of_memory() is blamed


def test_the_host_can_watch_the_agent_and_the_engine_keeps_no_log(environment, running, docker_engine):
    with running(environment, "sys.stdout.write('x' * (20 << 20))") as process:
        assert b'"ready"' in process.receive(60)
        assert psutil.Process(process.pid).cmdline()[1] == "/leakmatrix/agent/main.py"
        running_now = docker_engine.containers.list(filters={"label": RUN_LABEL}, ignore_removed=True)
        (container,) = [each for each in running_now if each.attrs["State"]["Pid"] == process.pid]
        assert container.attrs["HostConfig"]["LogConfig"]["Type"] == "none"
    assert len(process.log()) < 20_000
    assert not docker_engine.api.containers(all=True, filters={"id": container.id})


def test_releases_on_one_python_share_all_but_the_last_layer(docker_backend, environment, six, docker_engine):
    with docker_backend.prepare(replace(six, name="six-1.14.0", pypi=("six==1.14.0",)), print) as other:
        first, second = (
            docker_engine.images.get(each.image).attrs["RootFS"]["Layers"] for each in (environment, other)
        )
    assert first[:-1] == second[:-1]
    assert first[-1] != second[-1]


def test_only_the_catalogues_probes_leave_bytecode_for_the_images_next_start(cli, write, own_images, own_cache):
    def run(probe):
        done = cli("run", "ujson==5.4.0", "--probe", probe, "--backend", "docker", "--json")
        assert done.status == 0, done.stderr
        return [path.name for path in own_cache.glob("images/*/opt/**/*.pyc")]

    assert not run(write("mine.py", "import colorsys\ndef step(state): pass"))
    assert "os.cpython-310.pyc" in run("ujson_big_int")


def test_a_mirror_s_password_and_this_machine_s_paths_reach_no_layer(
    own_images, own_cache, server, wheel, evaluate, monkeypatch, docker_engine
):
    file = wheel()
    link = f'<a href="/{file.name}#sha256={hashlib.sha256(file.read_bytes()).hexdigest()}">{file.name}</a>'
    server.pages = {"/simple/sample/": link.encode(), f"/{file.name}": file.read_bytes()}
    monkeypatch.setenv("PIP_INDEX_URL", f"http://someone:hunter2@{server.address}/simple")
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    search = f"""
        import subprocess
        command = ["grep", "-rlF", "-e", "hunter2", "-e", "{own_cache}", sys.prefix]
        found = subprocess.run(command, capture_output=True, text=True)
    """
    with own_images.prepare(Recipe(name="sample", python="3.10", pypi=("sample==1.0",)), print) as built:
        seen = evaluate(built, "[found.returncode, found.stdout, subprocess.getoutput('sample')]", search)

    assert seen == [1, "", "ran"]
    assert ("/simple/sample/", "Basic " + base64.b64encode(b"someone:hunter2").decode()) in server.requests
    image = docker_engine.images.get(built.image)
    assert "hunter2" not in str([image.attrs, image.history()])


def test_an_existing_image_runs_whatever_its_entry_point(docker_backend, environment, derive, evaluate, docker_engine):
    image = Image(derive(environment.image, "RUN rm /opt/leakmatrix/bin/python3", 'ENTRYPOINT ["false"]', "USER 4321"))
    with docker_backend.prepare(image, print) as existing:
        assert evaluate(existing, "[six.__version__, os.getuid()]", "import six") == ["1.16.0", 4321]
    assert existing.origin.lock == docker_engine.images.get(image.reference).id


def test_an_image_that_is_missing_or_has_no_python_says_so(docker_backend, environment, running, docker_engine):
    for reference in ("leakmatrix-test-missing", "Not An Image", "../containers"):
        with pytest.raises(UsageError, match="has no image"):
            docker_backend.identify(Image(reference), print)
    with (
        docker_backend.prepare(Image(present_base(docker_engine.api)[0]), print) as bare,
        pytest.raises(Unavailable, match="no python3 or python"),
        running(bare, "pass"),
    ):
        pass


def test_the_engine_gets_the_device_request(environment, running, evaluate):
    if gpu_name():
        assert evaluate(environment, "os.path.exists('/dev/nvidiactl')", device="cuda")
    else:
        with pytest.raises(Unavailable, match="cannot reach the GPU"), running(environment, "pass", device="cuda"):
            pass


def test_auto_falls_back_without_a_base(docker_engine, server, monkeypatch):
    monkeypatch.setenv("LEAKMATRIX_BASE_IMAGE", f"{server.address}/missing:latest")
    said = []
    assert choose_backend("auto", said.append).name == "local"
    (line,) = said
    assert "leakmatrix base-image" in line
    assert "\n" not in line


def test_killing_the_run_leaves_no_container(environment, derive, write, docker_engine):
    image = docker_engine.images.get(derive(environment.image)).id
    probe = write("hangs.py", "import time\ndef step(state): time.sleep(600)\n")
    command = ["run", "--backend", "docker", "--image", image, "--probe", probe, "--out", probe.parent / "out"]

    def containers():
        found = docker_engine.api.containers(all=True, filters={"label": RUN_LABEL})
        return [each["State"] for each in found if each["ImageID"] == image]

    with subprocess.Popen([sys.executable, "-m", "leakmatrix", *command]) as run:
        try:
            wait_until(lambda: containers() == ["running"])
        finally:
            run.kill()
    wait_until(lambda: not containers())


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_start_sweeps_dead_runs_and_spares_live_ones_and_strangers(environment, running, docker_engine):
    dead, stranger = (
        docker_engine.containers.create(environment.image, "true", labels={OWNER_LABEL: cache, RUN_LABEL: "gone"})
        for cache in (owner(), "another cache")
    )
    try:
        with running(environment, "pass") as process:
            assert b'"ready"' in process.receive(60)
            choose_backend("docker", print)
            process.send(b'{"do": "trim"}\n')
            assert b'"trimmed"' in process.receive(60)
        assert not docker_engine.api.containers(all=True, filters={"id": dead.id})
    finally:
        stranger.remove()


@contextmanager
def relay_to(engine):
    """A socket that stands for the engine until it is cut."""
    connections = []

    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def accept():
        with suppress(OSError):
            while near := listener.accept()[0]:
                far = socket.socket(socket.AF_UNIX)
                far.connect(engine.api._custom_adapter.socket_path)
                connections.extend((near, far))
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=copy, args=pair, daemon=True).start()

    def cut():
        for each in (listener, *connections):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(f"{folder}/s", family=socket.AF_UNIX) as listener,
    ):
        threading.Thread(target=accept, daemon=True).start()
        yield f"unix://{folder}/s", cut


def test_losing_the_engine_is_not_blamed_on_the_probe(environment, six, running, docker_engine, monkeypatch):
    with relay_to(docker_engine) as (address, cut):
        monkeypatch.setenv("DOCKER_HOST", address)
        with (
            choose_backend("docker", print).prepare(six, print) as relayed,
            pytest.raises(NoEngine, match="stopped answering"),
            running(relayed, "pass") as process,
        ):
            assert b'"ready"' in process.receive(60)
            cut()
            process.receive(60)
            pytest.fail("the end of the stream was passed on as the agent's own")


@pytest.mark.slow
def test_eviction_and_cleaning_take_only_our_idle_images(own_images, environment, wheel, derive, docker_engine):
    first, second = (Recipe(name=name, python="3.10", wheel_files=(str(wheel(name)),)) for name in ("first", "second"))
    tight = choose_backend("docker", print, disk_budget=1)
    with tight.prepare(first, print):
        pass
    assert tight.is_built(first)
    with tight.prepare(second, print) as built:
        assert not tight.is_built(first)
        users = derive(built.image)
        assert clean().images == 0
    assert clean().images == 1

    assert not tight.is_built(second)
    assert docker_engine.images.get(users)
    assert docker_engine.images.get(environment.image)


def test_a_dockerfile_is_built_first_and_again_when_it_changes(environment, cli, write, tmp_path, own_cache):
    write("Dockerfile", f"FROM {environment.image}\nCOPY shop.py /app/\nWORKDIR /app\n")
    write("probe.py", "import shop\ndef step(state): shop.serve()\n")
    command = ("run", "--image", "./Dockerfile", "--probe", "probe.py", "--json")
    try:
        for body, verdict in (("ctypes.CDLL(None).malloc(1000)", "leak"), ("1 / 0", "error")):
            write("shop.py", f"import ctypes\ndef serve(): {body}\n")
            (cell,) = cli(*command).json["cells"]
            assert cell["verdict"] == verdict, cell["reason"]
            assert "--image ./Dockerfile" in cell["command"]
        write("Dockerfile", f"FROM {environment.image}\nCOPY missing /app/\n")
        assert "could not build Dockerfile" in cli(*command).json["cells"][0]["reason"]
    finally:
        clean()
