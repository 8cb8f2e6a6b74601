"""The data files, the probes and the locks agree with each other."""

import ast
import re

import pytest
from leakmatrix.analysis.complaints import complaints
from leakmatrix.catalogue.coverage import applies, concerns, full_pairings
from leakmatrix.catalogue.frameworks import catalogue_packages
from leakmatrix.catalogue.names import canonical_package, find_release, requirement_pin
from leakmatrix.catalogue.probes import catalogue_probes, load_probe
from leakmatrix.catalogue.pythons import closest, minor
from leakmatrix.catalogue.recipes import catalogue_recipes
from leakmatrix.catalogue.rules import build_of
from leakmatrix.catalogue.targets import parse_target
from leakmatrix.environment.solving.lock import BUNDLED_LOCKS, SUBDIR, lock_name
from leakmatrix.errors import UsageError


def releases_of(package):
    return [entry.release for entry in catalogue_packages()[canonical_package(package)].entries]


@pytest.mark.parametrize("other", ["two/decode_image.py", "two/Decode-Image.py", "one/decode_image.scala"])
def test_probes_of_one_name_are_refused_with_both_paths(tmp_path, monkeypatch, other):
    for name in ("one/decode_image.py", other, "one/_shared.py", "two/_shared.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.setattr("leakmatrix.catalogue.probes.PROBES", tmp_path)
    with pytest.raises(UsageError, match="same name") as caught:
        load_probe("decode_image")
    assert "one/decode_image.py" in str(caught.value) and other in str(caught.value)
    (tmp_path / other).unlink()
    assert load_probe("decode_image").path == tmp_path / "one/decode_image.py"


@pytest.mark.parametrize("probe", catalogue_probes(), ids=lambda probe: probe.name)
def test_each_probe_describes_itself_and_has_releases(probe):
    assert probe.summary and probe.operation
    targets = [*probe.applies_to, *(selection.target for selection in probe.full)]
    assert targets and all(parse_target(text).listed for text in targets)
    assert any(each.probe is probe and applies(probe, each.entry) for each in full_pairings())
    if probe.path.suffix == ".py":
        entries = (entry for text in probe.applies_to for entry in parse_target(text).listed)
        oldest = min(minor(closest(build_of(entry).python, probe.requires_python)) for entry in entries)
        for file in probe.files:
            ast.parse(file.read_text(), type_comments=True, feature_version=max(oldest, (3, 5)))


@pytest.mark.parametrize("probe", catalogue_probes(), ids=lambda probe: probe.name)
def test_each_helper_that_a_probe_imports_is_there(probe):
    helpers = re.findall(r"^(?:from|import) (_[a-z]\w*)", probe.path.read_text(), re.MULTILINE)
    assert set(helpers) <= {file.stem for file in probe.files}


def test_every_release_is_probed():
    probed = {each.entry for each in full_pairings() if applies(each.probe, each.entry)}
    assert probed == {entry for package in catalogue_packages().values() for entry in package.entries}


def test_each_complaint_has_probes_or_a_reason():
    probes = {probe.name: probe for probe in catalogue_probes()}
    assert complaints()
    for complaint in complaints():
        assert complaint.probes or complaint.unmeasured
        package, named = catalogue_packages()[complaint.package], [probes[name] for name in complaint.probes]
        assert not named or any(concerns(probe, package) for probe in named)
        # Its answer also shows findings from the rest of the framework, such as Clojure's beside Scala's.
        related = [each for each in catalogue_packages().values() if each.framework_name == package.framework_name]
        assert all(any(concerns(probe, each) for each in related) for probe in named)
        assert complaint.version in ["", *(release.version for release in releases_of(complaint.package))]


def test_a_probe_that_only_fails_somewhere_is_one_of_that_package():
    for package in catalogue_packages().values():
        for name, versions in package.table.fails.items():
            assert concerns(load_probe(name), package) and parse_target(package.name + versions).listed


@pytest.mark.skipif(SUBDIR != "linux-64", reason="locks are bundled for x86-64")
def test_the_bundled_locks_are_those_of_the_recipes():
    recipes = catalogue_recipes()
    bundled = {path.name for path in BUNDLED_LOCKS.glob("*.linux-64.json")}
    assert {lock_name(recipe) for recipe in recipes if not recipe.maven} <= bundled
    assert bundled <= set(map(lock_name, recipes))


@pytest.mark.parametrize(
    ("package", "typed", "version"),
    [
        ("MXNet_MKL", "v1.3.1", "1.3.1"),
        ("pytorch", "1.8", "1.8.0"),
        ("torch", " 1.8.0+cpu", "1.8.0"),
        ("OpenVINO", "2019 R2", "2019 R2"),
        ("openvino", "2019_r2", "2019 R2"),
        ("openvino", "2019R2", "2019 R2"),
        ("openvino", "2019.2.242", "2019 R2"),
        ("openvino", "2019.1.094", "2019 R1"),
        ("openvino", "2018.3.343", "2018.3.343"),
        ("openvino", "2018 R3", "2018.3.343"),
        ("openvino", "2018.3", "2018.3.343"),
        ("openvino", "2022.1", "2022.1.0"),
    ],
)
def test_versions_as_people_type_them(package, typed, version):
    assert find_release(package, typed, releases_of(package)).version == version
    assert [entry.row.version for entry in parse_target(f"{package}=={typed.partition('+')[0]}").listed] == [version]


def test_an_unknown_release_gets_its_neighbours():
    with pytest.raises(UsageError) as caught:
        find_release("mxnet-mkl", "1.3.7", releases_of("mxnet-mkl"))
    assert "1.3.1, 1.4.0" in caught.value.advice


@pytest.mark.parametrize(
    ("package", "version", "pin"),
    [
        ("openvino", "2018 R5", ("opencv-python-inference-engine", "4.0.1.3")),
        ("openvino", "2022.1.0", ("openvino", "2022.1.0")),
        ("torch", "1.8.0", ("torch", "1.8.0")),
    ],
)
def test_the_pin_is_what_an_installer_takes(package, version, pin):
    assert requirement_pin(find_release(package, version, releases_of(package))) == pin


def test_builds_by_others_are_labelled():
    for release in releases_of("openvino"):
        assert bool(release.community) == (requirement_pin(release)[0] != "openvino")
