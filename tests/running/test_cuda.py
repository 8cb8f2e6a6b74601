"""The device counters, against a scripted driver."""

import ctypes.util
import subprocess
from pathlib import Path

import pytest

from tests.running.helpers import NOOP

ALLOCATES = """
import ctypes
cuda, pointer = ctypes.CDLL("libcuda.so.1"), ctypes.c_ulonglong()
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)
def step(state):
    cuda.cuMemAlloc_v2(ctypes.byref(pointer), ctypes.c_size_t({}))
"""


@pytest.fixture
def check(cli, write, tmp_path, program):
    source = Path(__file__).with_name("fake_driver.c")
    subprocess.run([program("cc"), "-shared", "-fPIC", source, "-o", tmp_path / "libcuda.so.1"], check=True)
    (tmp_path / "libnvidia-ml.so.1").symlink_to("libcuda.so.1")

    def run(probe, *settings):
        variables = {"LD_LIBRARY_PATH": str(tmp_path)} | dict.fromkeys(settings, "1")
        return cli("check", write("probe.py", probe), "--device", "cuda", "--json", env=variables).json

    return run


@pytest.mark.parametrize(("settings", "scope"), [(["FAKE_LISTS_US", "FAKE_TENANT"], "process"), ([], "device")])
def test_a_raw_allocation_leaks_in_the_driver(check, settings, scope):
    cell = check(ALLOCATES.format(4096), *settings)
    assert (cell["verdict"], cell["place"], cell["samples"]["driver_scope"]) == ("leak", "driver", scope)
    assert cell["bytes_per_step"] == pytest.approx(4096, rel=0.1)


@pytest.mark.parametrize(("settings", "verdict"), [(["FAKE_LISTS_US"], "clean"), ([], "inconclusive")])
def test_another_tenant_is_never_our_leak(check, settings, verdict):
    assert check(ALLOCATES.format(0), "FAKE_TENANT", *settings)["verdict"] == verdict


def test_a_probe_that_stays_on_the_cpu_is_an_error(check):
    cell = check(NOOP)
    assert cell["verdict"] == "error"
    assert "without using the cuda device" in cell["reason"]


@pytest.mark.skipif(bool(ctypes.util.find_library("cuda")), reason="this machine has a driver")
def test_without_a_driver_the_cell_is_unavailable(cli, write):
    done = cli("check", write("probe.py", NOOP), "--device", "cuda", "--json")
    assert (done.status, done.json["verdict"]) == (125, "unavailable")
    assert "no NVIDIA driver" in done.json["reason"]
