import pytest

from matrix.catalogue.model import Recipe
from matrix.environment import devices
from matrix.environment.devices import gpu_name, require_device
from matrix.errors import Unavailable

H100 = "NVIDIA H100 80GB HBM3, 550.54.15, 9.0"


@pytest.fixture
def program_here(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def put(name, output=""):
        (tmp_path / name).write_text(f"#!/bin/sh\necho '{output}'\n")
        (tmp_path / name).chmod(0o755)

    return put


def build(spec):
    return Recipe(name="build", python="3.10", **{"pypi" if "-cu" in spec else "conda": (spec,)})


@pytest.mark.parametrize(
    ("card", "spec", "reason"),
    [
        (H100, "mxnet-cu92mkl==1.3.1", "CUDA 9.2 build is too old for the NVIDIA H100 80GB HBM3"),
        (H100, "mxnet-cu112==1.9.1", "CUDA 11.2 build is too old"),
        (H100, "cuda-version=10.2", "needs CUDA 11.8 or later"),
        (H100, "cuda-version=13.0", "needs driver 580"),
        ("Tesla K80, 470.57.02, 3.7", "cuda-version=12.0", "too new for the Tesla K80"),
        ("No devices were found", "cuda-version=12.0", "no NVIDIA GPU"),
    ],
)
def test_a_build_that_cannot_run_on_the_card_is_unavailable(card, spec, reason, program_here):
    program_here("nvidia-smi", card)
    with pytest.raises(Unavailable, match=reason):
        require_device(build(spec), "cuda", "local")


def test_cuda_needs_a_visible_card_and_in_docker_the_toolkit(program_here, monkeypatch):
    fitting = build("cuda-version=12.0")
    require_device(fitting, "cpu", "docker")
    assert gpu_name() == ""

    program_here("nvidia-smi", H100)
    assert gpu_name() == "NVIDIA H100 80GB HBM3"
    require_device(fitting, "cuda", "local")
    with pytest.raises(Unavailable, match="Container Toolkit"):
        require_device(fitting, "cuda", "docker")
    program_here("nvidia-container-runtime-hook")
    require_device(fitting, "cuda", "docker")

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(Unavailable, match="no NVIDIA GPU"):
        require_device(fitting, "cuda", "local")


def test_intel_s_plugin_needs_intel_s_render_node(tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "DRI", tmp_path)
    monkeypatch.setattr(devices, "DRM_CLASS", tmp_path)
    with pytest.raises(Unavailable, match="no render node"):
        require_device(build("ocl-icd"), "gpu", "local")

    (tmp_path / "renderD128" / "device").mkdir(parents=True)
    (tmp_path / "renderD128" / "device" / "vendor").write_text("0x10de\n")
    with pytest.raises(Unavailable, match="another maker's"):
        require_device(build("ocl-icd"), "gpu", "local")
    (tmp_path / "renderD128" / "device" / "vendor").write_text("0x8086\n")
    require_device(build("ocl-icd"), "gpu", "local")


def test_doctor_says_how_to_mend_what_is_missing(cli, tmp_path):
    outcome = cli("doctor", env={"DOCKER_HOST": f"unix://{tmp_path}/nothing.sock", "CUDA_VISIBLE_DEVICES": ""})
    words = " ".join(outcome.stdout.split())

    assert outcome.status == 0
    assert "yes local back end" in words
    assert "no Docker back end no Docker engine answers Start one" in words
    assert "no CUDA no NVIDIA GPU" in words
