import json
from contextlib import nullcontext

import pytest
from leakmatrix.agent import drm
from leakmatrix.agent.channel import Refusal
from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment import devices
from leakmatrix.environment.devices import gpu_name, require_device
from leakmatrix.errors import Unavailable
from leakmatrix.plan.cells import Request
from leakmatrix.plan.planner import plan

H100 = "NVIDIA H100 80GB HBM3, 550.54.15, 9.0"


@pytest.fixture
def program_here(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/nothing.sock")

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


@pytest.mark.parametrize(
    ("model", "runtime", "is_refused"),
    [
        ("0x3e92", "intel-compute-runtime", True),  # UHD 630
        ("0x8a52", "intel-compute-runtime", True),  # Ice Lake
        ("0x3e92", "intel-compute-runtime <24.35", False),
        ("0x9a49", "intel-compute-runtime", False),  # Tiger Lake
        ("0x56a0", "intel-compute-runtime", False),  # Arc A770
    ],
)
def test_a_gpu_before_gen12_needs_an_older_runtime(tmp_path, monkeypatch, model, runtime, is_refused):
    monkeypatch.setattr(devices, "DRI", tmp_path)
    monkeypatch.setattr(devices, "DRM_CLASS", tmp_path)
    (tmp_path / "renderD128/device").mkdir(parents=True)
    (tmp_path / "renderD128/device/vendor").write_text("0x8086\n")
    (tmp_path / "renderD128/device/device").write_text(f"{model}\n")
    with pytest.raises(Unavailable, match="older than Gen12") if is_refused else nullcontext():
        require_device(build(runtime), "gpu", "local")


@pytest.fixture
def descriptors(tmp_path, monkeypatch):
    """Stands in for /proc and /sys, with one descriptor on a render node for each text."""

    def lay_out(*texts, slot="0000:03:00.0"):
        for name in ("DESCRIPTORS", "DESCRIPTIONS", "DRM_CLASS"):
            (tmp_path / name).mkdir()
            monkeypatch.setattr(drm, name, str(tmp_path / name))
        (tmp_path / "DESCRIPTORS/0").symlink_to("/dev/null")
        for number, text in enumerate(texts, 3):
            (tmp_path / f"DESCRIPTORS/{number}").symlink_to("/dev/dri/renderD128")
            (tmp_path / f"DESCRIPTIONS/{number}").write_text(f"pos:\t0\nflags:\t0100002\n{text}")
        (tmp_path / slot).mkdir()
        (tmp_path / slot / "driver").symlink_to("../drivers/i915")
        (tmp_path / "DRM_CLASS/renderD128").mkdir()
        (tmp_path / "DRM_CLASS/renderD128/device").symlink_to(tmp_path / slot)

    return lay_out


XE = """drm-driver:\txe
drm-client-id:\t3
drm-total-system:\t0
drm-total-gtt:\t192 KiB
drm-resident-gtt:\t192 KiB
drm-total-vram0:\t24 MiB
drm-shared-vram0:\t16 MiB
drm-total-cycles-rcs:\t7655183225
"""
I915 = "drm-driver:\ti915\ndrm-client-id:\t7\ndrm-total-system0:\t4 KiB\ndrm-total-local0:\t2 MiB\n"
OLD_I915 = "drm-driver:\ti915\ndrm-client-id:\t7\ndrm-engine-render:\t25662044495 ns\n"


def test_each_client_of_an_intel_gpu_counts_once(descriptors):
    descriptors(XE, XE, I915)
    assert drm.used() == (26 << 20) + (196 << 10)


def test_a_card_whose_memory_the_kernel_does_not_report_is_not_measured(descriptors):
    descriptors(OLD_I915)
    with pytest.raises(Refusal, match="does not report"):
        drm.used()


def test_an_integrated_gpu_can_do_with_the_host_s_counters(descriptors):
    descriptors(OLD_I915, slot="0000:00:02.0")
    assert drm.used() is None


@pytest.mark.parametrize(("system", "is_refused"), [("Docker Desktop", False), ("Ubuntu 24.04 LTS", True)])
def test_docker_desktop_needs_no_toolkit_here(program_here, server, monkeypatch, system, is_refused):
    program_here("nvidia-smi", H100)
    server.pages["/version"] = b'{"ApiVersion": "1.44"}'
    server.pages["/v1.44/info"] = json.dumps({"OperatingSystem": system, "Runtimes": {"runc": {}}}).encode()
    monkeypatch.setenv("DOCKER_HOST", f"tcp://{server.address}")
    with pytest.raises(Unavailable, match="Container Toolkit") if is_refused else nullcontext():
        require_device(build("cuda-version=12.0"), "cuda", "docker")


def test_doctor_says_how_to_mend_what_is_missing(cli, tmp_path):
    outcome = cli("doctor", env={"DOCKER_HOST": f"unix://{tmp_path}/nothing.sock", "CUDA_VISIBLE_DEVICES": ""})
    words = " ".join(outcome.stdout.split())

    assert outcome.status == 0
    assert "yes local back end" in words
    assert "no Docker back end no Docker engine answers Start one" in words
    assert "no CUDA no NVIDIA GPU" in words


def test_a_release_without_a_cuda_build_says_so():
    request = Request(targets=("mxnet-mkl==1.1.0",), probes=("empty_ndarray",), devices=("cuda",))
    (cell,) = plan(request)
    assert "CUDA 9.1 or older" in cell.source.reason
