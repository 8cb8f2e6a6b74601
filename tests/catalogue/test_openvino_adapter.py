"""The adapter on one real release of each API generation that can be downloaded."""

import subprocess

import pytest
from leakmatrix.environment.backends.local import LocalBackend
from leakmatrix.plan.cells import Request
from leakmatrix.plan.planner import plan
from leakmatrix.plan.pypi import ARCHITECTURE

DRIVER = """
import sys
sys.path.insert(0, sys.argv[1])
import reload_network

class Context:
    device = sys.argv[2]
    unavailable = staticmethod(sys.exit)

reload_network.step(reload_network.setup(Context))
print(type(reload_network.setup(Context)).__name__)
"""


@pytest.mark.skipif(ARCHITECTURE != "x86_64", reason="the catalogue's builds are for x86-64")
@pytest.mark.parametrize(
    ("version", "generation"), [("2018 R5", "OpenCV"), ("2021.4.2", "InferenceEngine"), ("2022.1.0", "Runtime")]
)
def test_it_runs_the_plugin_and_never_falls_back(version, generation, tmp_path):
    (cell,) = plan(Request(targets=(f"openvino=={version}",), probes=("reload_network",)))
    with LocalBackend(disk_budget=1 << 50).prepare(cell.source, lambda _: None) as environment:
        variables = environment.contents.variables(str(environment.prefix)) | {"TMPDIR": str(tmp_path)}
        command = [environment.prefix / "bin/python", "-B", "-c", DRIVER, cell.probe.path.parent]
        cpu, cuda = (
            subprocess.run([*command, device], env=variables, capture_output=True, text=True)
            for device in ("cpu", "cuda")
        )
    assert cpu.stdout.split()[-1:] == [generation], cpu.stderr
    assert cuda.returncode == 1 and "no plugin for the device cuda" in cuda.stderr
