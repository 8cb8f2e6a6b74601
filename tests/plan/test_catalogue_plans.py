import sys
from pathlib import Path

import pytest
from leakmatrix.catalogue.recipes import catalogue_recipes
from leakmatrix.catalogue.specs import Recipe
from leakmatrix.errors import UsageError
from leakmatrix.plan.cells import Image, Interpreter, NoBuild, Request
from leakmatrix.plan.planner import plan
from leakmatrix.plan.pypi import ARCHITECTURE

pytestmark = pytest.mark.skipif(ARCHITECTURE != "x86_64", reason="the catalogue's builds are for x86-64")


def test_the_default_matrix(index):
    rows = {}
    for cell in plan(Request()):
        rows.setdefault(f"{cell.release.package} {cell.release.version}", []).append(cell.probe.name)
    mxnet = ["dense_inference", "dense_inference_synced", "empty_ndarray"]
    assert list(rows.items()) == [
        *((f"mxnet-mkl {version}", mxnet) for version in ("1.3.1", "1.4.1")),
        *((f"openvino {version}", ["inference_loop"]) for version in ("2018 R5", "2019 R2")),
        *((f"openvino {version}", ["inference_loop", "load_softmax"]) for version in ("2021.3.0", "2021.4.0")),
        *((f"torch {version}", ["vgg11_forward", "anomaly_double_grad"]) for version in ("1.7.1", "1.8.0")),
    ]
    assert not index.requests


def test_the_full_matrix_needs_no_index_and_no_recipe_beyond_the_catalogues(index):
    cells = plan(Request(full=True))
    assert {cell.source for cell in cells if isinstance(cell.source, Recipe)} <= set(catalogue_recipes())
    assert not index.requests
    assert {cell.release.package for cell in cells if cell.probe.name == "vgg11_forward"} == {"torch"}
    compiled = [c.source.python for c in cells if (c.probe.name, c.release.version) == ("compiled_call", "2.9.1")]
    assert compiled == ["3.10", "3.13"]


def test_the_full_matrix_has_each_probe_on_every_release_of_its_package():
    pairs = {(cell.release.version, cell.probe.name) for cell in plan(Request(targets=("torch",), full=True))}
    assert len(pairs) == len({version for version, _ in pairs}) * len({probe for _, probe in pairs})


def test_a_package_alone_gets_its_own_releases_and_probes(index):
    cells = plan(Request(targets=("sh",)))
    assert [cell.release.version for cell in cells] == ["1.11", "1.12.0"]
    assert {cell.probe.name for cell in cells} == {"sh_command"}
    assert not index.requests


def test_probes_go_with_their_own_packages():
    cells = plan(Request(targets=("torch==1.8", "ujson==5.4"), probes=("ujson_big_int", "compiled_call")))
    assert [(cell.release.package, cell.probe.name) for cell in cells] == [
        ("torch", "compiled_call"),
        ("ujson", "ujson_big_int"),
    ]
    assert cells[0].source == NoBuild("compiled_call applies only to torch>=2")


def test_asking_by_hand_for_the_catalogues_environment_gives_its_recipe(cells):
    (listed,) = plan(Request(probes=("ssd_inference",)))
    (by_hand,) = cells("MXNet_MKL==v1.3.1", pythons=("2.7",), requirements=("GluonCV == 0.3.0",))
    assert by_hand.source == listed.source
    assert listed.source.python == "2.7" and "gluoncv==0.3.0" in listed.source.pypi


def test_a_requirement_replaces_the_recipes_pin_from_the_same_source(cells):
    mxnet, torch = (cell.source for cell in cells("mxnet-mkl==1.3.1", "torch==1.8", requirements=("NumPy==1.19.4",)))
    assert mxnet.pypi == ("mxnet-mkl==1.3.1", "numpy==1.19.4")
    assert "numpy ==1.19.4" in torch.conda and not torch.pypi


def test_each_device_gets_its_own_build_or_a_reason(cells):
    cpu, cuda, gpu = cells("mxnet==1.9.1", devices=("cpu", "cuda", "gpu"))
    assert "mxnet==1.9.1" in cpu.source.pypi
    assert "mxnet-cu112==1.9.1" in cuda.source.pypi and cuda.proof.distribution == "mxnet-cu112"
    assert isinstance(gpu.source, NoBuild)
    assert "cuda-version=12.9" in cells("torch==2.10", devices=("cuda",))[0].source.conda
    assert "intel-compute-runtime" in cells("openvino==2024.6", devices=("gpu",))[0].source.conda


def test_a_catalogue_probe_never_measures_the_cpu_as_another_device():
    (cell,) = plan(Request(targets=("sh==1.11",), devices=("cuda",)))
    assert isinstance(cell.source, NoBuild)
    assert {each.release.package for each in plan(Request(devices=("gpu",)))} == {"openvino"}


def test_the_command_line_wins_over_declarations(cells, write):
    block = [
        "/// script",
        "dependencies = ['six==1.15', 'ujson']",
        "[tool.leakmatrix]",
        "devices = ['cuda']",
        "budget = 9",
    ]
    probes = (str(write("declared.py", "".join(f"# {line}\n" for line in [*block, "///"]))),)
    (own,) = cells("ujson==5.4.0", probes=probes)
    assert (own.device, own.budget, own.source.pypi) == ("cuda", 9, ("six==1.15", "ujson==5.4.0"))
    (told,) = cells("ujson==5.4.0", probes=probes, devices=("cpu",), budget=2, requirements=("six==1.16",))
    assert (told.device, told.budget, told.source.pypi) == ("cpu", 2, ("six==1.16", "ujson==5.4.0"))


def test_environments_that_are_already_there(cells, index):
    interpreter, image = cells("pytorch==2.2", pythons=(sys.executable,), images=("shop/api:1.4",))
    assert (interpreter.source, image.source) == (Interpreter(Path(sys.executable)), Image("shop/api:1.4"))
    assert (image.release.package, image.release.version, image.proof.base_version) == ("torch", "", "2.2")
    (nameless,) = cells(images=("shop/api:1.4",))
    assert (nameless.release.package, nameless.proof) == ("", None)
    assert not index.requests


@pytest.mark.parametrize(
    ("targets", "more", "message"),
    [
        ((), {}, "nothing to run on"),
        ((__file__,), {}, "add --probe"),
        (("",), {}, "not a target"),
        (("--index-url=x",), {}, "not a target"),
        (("torch>=",), {}, "no version follows"),
        (("torch==latest",), {}, "not a version"),
        (("torch~=1",), {}, "not a range"),
        (("requests[socks]",), {}, "no extras"),
        (("gone-1.0-py3-none-any.whl",), {}, "no such file"),
        (("torch==1.8",), {"full": True}, "not in the catalogue"),
        (("torch==1.8",), {"pythons": ("3.8.1.2",)}, "Did you mean 3.8?"),
        (("torch==1.8",), {"pythons": ("3.1",)}, "3.10"),
        (("torch==1.8",), {"pythons": ("/no/such/python",)}, "neither"),
        (("torch==1.8",), {"images": ("-v /:/host",)}, "not the name of an image"),
        (("torch==1.8",), {"images": ("a",), "requirements": ("six",)}, "does not install into"),
        (("torch==1.8",), {"requirements": ("pytorch==2",)}, "package under test"),
        (("torch==1.8",), {"requirements": ("six\n--index-url x",)}, "line break"),
        (("torch==1.8",), {"requirements": ("-e .",)}, "not a requirement"),
        (("torch==1.8",), {"requirements": ("six @ file:///six.whl",)}, "URL"),
        (("torch==1.8",), {"variables": (("A B", "1"),)}, "environment variable"),
        (("torch==1.8",), {"budget": float("inf")}, "budget"),
    ],
)
def test_a_wrong_request_is_explained(cells, index, targets, more, message):
    with pytest.raises(UsageError) as caught:
        cells(*targets, **more)
    assert message in f"{caught.value} {caught.value.advice}"
