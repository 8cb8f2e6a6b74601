"""The device counters, against a scripted driver."""

import ctypes.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from leakmatrix.environment import devices

from tests.running.helpers import NOOP, SMALL

ALLOCATES = """
import ctypes
cuda, pointer = ctypes.CDLL("libcuda.so.1"), ctypes.c_ulonglong()
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)
def step(state):
    cuda.cuMemAlloc_v2(ctypes.byref(pointer), ctypes.c_size_t({}))
"""


READS = """
import json
from leakmatrix.agent.channel import Refusal
from leakmatrix.agent.nvidia import CudaDevice
card = CudaDevice()
try:
    print(json.dumps([{card.used() >> 20 for _ in range(8)}.pop(), card.scope]))
except Refusal as refusal:
    print(json.dumps(refusal.args[0]))
"""
CARD, INSTANCE = "GPU-11111111-1111-1111-1111-111111111111", "MIG-22222222-2222-2222-2222-222222222222"


@pytest.fixture
def driver(tmp_path, program):
    """The variables that load a driver of this series."""

    def install(*settings, series=550):
        source, library = Path(__file__).with_name("fake_driver.c"), tmp_path / "libcuda.so.1"
        subprocess.run([program("cc"), "-shared", "-fPIC", f"-DDRIVER={series}", source, "-o", library], check=True)
        (tmp_path / "libnvidia-ml.so.1").symlink_to(library.name)
        return {"LD_LIBRARY_PATH": str(tmp_path)} | dict.fromkeys(settings, "1")

    return install


@pytest.fixture
def nvidia_smi(tmp_path):
    """A PATH whose nvidia-smi has a slow card first on the bus, and then the one that CUDA calls 0."""
    answer = f'[ "$1" = --id={CARD} ] && echo "NVIDIA A100, 550.54.15, 8.0" || echo "Quadro P400, 550.54.15, 6.1"'
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{answer}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    return f"{tmp_path}:{os.environ['PATH']}"


WATCHED = """
import ctypes, os, pathlib, time
ctypes.CDLL("libcuda.so.1")
for mebibytes in range(400, 100_000):
    pathlib.Path("next").write_text(f"{os.getpid() + %d}, {%s}\\n")
    os.rename("next", "listed")
    time.sleep(0.05)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("other_id", "used", "verdict", "words"),
    [
        (0, "mebibytes", "growing", "Its memory on the GPU grows by"),
        (0, "400", "clean", "on the GPU, in"),
        (4_000_000, "mebibytes", "inconclusive", "does not say whose it is"),
        (0, "'[N/A]'", "inconclusive", "could not be read"),
    ],
)
def test_a_watch_reads_the_device_or_gives_no_answer(cli, write, driver, tmp_path, other_id, used, verdict, words):
    write("nvidia-smi", "#!/bin/sh\ncat listed\n").chmod(0o755)
    variables = driver() | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    program = write("app.py", WATCHED % (other_id, used))
    cell = cli("watch", "--json", "--budget", 9, "--limit", "8G", "--", sys.executable, program, env=variables).json
    assert (cell["verdict"], words in cell["reason"]) == (verdict, True), cell["reason"]
    assert (cell["place"] == "driver", cell["seconds_to_limit"]) == (verdict == "growing", None)


@pytest.fixture
def check(cli, write, driver):
    def run(probe, *settings, **more):
        variables = driver(*settings) | more
        return cli("check", write("probe.py", probe), "--device", "cuda", "--json", env=variables).json

    return run


@pytest.mark.parametrize(("settings", "scope"), [(["FAKE_LISTS_US", "FAKE_TENANT"], "process"), ([], "device")])
def test_a_raw_allocation_leaks_in_the_driver(check, settings, scope):
    cell = check(ALLOCATES.format(4096), *settings)
    assert (cell["verdict"], cell["place"], cell["samples"]["driver_scope"]) == ("growing", "driver", scope)
    assert cell["bytes_per_step"] == pytest.approx(4096, rel=0.1)


@pytest.mark.parametrize(("settings", "verdict"), [(["FAKE_LISTS_US"], "clean"), ([], "inconclusive")])
@pytest.mark.slow
def test_another_tenant_is_never_our_leak(check, settings, verdict):
    assert check(ALLOCATES.format(0), "FAKE_TENANT", *settings)["verdict"] == verdict


@pytest.mark.parametrize("counter", ["memory_files", "pinned"])
@pytest.mark.slow
def test_pinned_memory_counts_beside_the_drivers_small_records(check, tmp_path, counter):
    control = tmp_path / "dev/nvidiactl"
    control.parent.mkdir()
    control.touch()
    probe = ALLOCATES.format(0).replace("cuMemAlloc_v2", "cuMemHostAlloc").replace("t(0))", "t(64 << 10), 0)")
    cell = check(probe, "FAKE_LISTS_US", **({"FAKE_CONTROL_FILE": str(control)} if counter == "pinned" else {}))
    assert (cell["verdict"], cell["place"]) == ("growing", "host")
    assert counter in [growth["counter"] for growth in cell["growing"]]
    assert cell["bytes_per_step"] == pytest.approx(64 << 10, rel=0.05)


@pytest.mark.parametrize(
    ("series", "setting", "seen"),
    [
        *((series, "FAKE_TENANT", [400, "process"]) for series in (440, 470, 535, 550)),
        (550, "FAKE_MIG", [400, "process"]),
        (550, "FAKE_FLAKY", [400, "process"]),
        (550, "FAKE_FORGETS", "NVML stopped listing this process, so its device memory cannot be read"),
    ],
)
def test_each_driver_gives_this_process_s_figure(driver, series, setting, seen):
    variables = os.environ | driver("FAKE_LISTS_US", setting, series=series)
    assert json.loads(subprocess.check_output([sys.executable, "-c", READS], env=variables)) == seen


@pytest.mark.parametrize(("settings", "device"), [([], CARD), (["FAKE_MIG"], INSTANCE)])
def test_the_card_is_the_one_that_cuda_puts_first(driver, nvidia_smi, monkeypatch, settings, device):
    for name, value in (driver(*settings) | {"PATH": nvidia_smi, "CUDA_VISIBLE_DEVICES": "0"}).items():
        monkeypatch.setenv(name, value)
    assert (devices.gpu_name(), devices.visible_device()) == ("NVIDIA A100", device)


def test_a_built_environment_finds_a_driver_that_only_the_loader_path_names(cli, write, driver, nvidia_smi):
    variables = driver() | {"PATH": nvidia_smi}
    variables["LD_LIBRARY_PATH"] += ":/opt/other"
    probe = write("probe.py", ALLOCATES.format(0) + "    import os; raise ValueError(os.environ['LD_LIBRARY_PATH'])")
    done = cli("run", SMALL, "--probe", probe, "--device", "cuda", "--backend", "local", "--json", env=variables)
    (cell,) = done.json["cells"]
    assert "ValueError" in cell["reason"]  # so it had loaded the driver
    assert "other" not in cell["reason"]


def test_a_probe_that_stays_on_the_cpu_is_an_error(check):
    cell = check(NOOP)
    assert cell["verdict"] == "error"
    assert "without using the cuda device" in cell["reason"]


@pytest.mark.skipif(bool(ctypes.util.find_library("cuda")), reason="this machine has a driver")
def test_without_a_driver_the_cell_is_unavailable(cli, write):
    done = cli("check", write("probe.py", NOOP), "--device", "cuda", "--json")
    assert (done.status, done.json["verdict"]) == (125, "unavailable")
    assert "no NVIDIA driver" in done.json["reason"]


SERVES = """
import http.server, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        step(None)
        self.send_response(204)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


@pytest.mark.parametrize(("app", "place"), [(ALLOCATES.format(1 << 20), "driver"), (NOOP, None)], ids=["leaks", "cpu"])
def test_a_services_device_is_read_in_its_server(cli, write, driver, app, place):
    write("app.py", app + SERVES)
    service = write("service.toml", 'command = "python app.py {port}"\n[[request]]\npath = "/"')
    cell = cli("check", service, "--device", "cuda", "--json", env=driver("FAKE_LISTS_US")).json
    assert cell["place"] == place, cell["reason"]
    assert cell["bytes_per_step"] == pytest.approx(1 << 20, rel=0.1) if place else cell["verdict"] == "error"
