"""The data files, the probes and the locks agree with each other."""

import ast
import tomllib
from collections import Counter

import pytest

from matrix.catalogue.coverage import applies, full_pairings
from matrix.catalogue.frameworks import COMPLAINTS, catalogue_packages
from matrix.catalogue.names import canonical_package, find_release, requirement_pin
from matrix.catalogue.probes import COMMENT_MARKS, catalogue_probes
from matrix.catalogue.recipes import catalogue_recipes
from matrix.catalogue.targets import parse_target
from matrix.environment.solving.lock import BUNDLED_LOCKS, SUBDIR, lock_name
from matrix.errors import UsageError
from matrix.locations import PROBES


def releases_of(package):
    return [entry.release for entry in catalogue_packages()[canonical_package(package)].entries]


def test_no_two_probes_share_a_name():
    names = Counter(file.stem for file in PROBES.glob("*/[!_]*") if file.suffix in COMMENT_MARKS)
    assert names.most_common(1)[0][1] == 1


@pytest.mark.parametrize("probe", catalogue_probes(), ids=lambda probe: probe.name)
def test_each_probe_describes_itself_and_has_releases(probe):
    assert probe.summary and probe.operation
    targets = [*probe.applies_to, *(selection.target for selection in probe.full)]
    assert targets and all(parse_target(text).listed for text in targets)
    assert any(each.probe is probe and applies(probe, each.entry) for each in full_pairings())
    if probe.path.suffix == ".py":
        assert probe.upstream or probe.complaint
        for file in probe.files:
            ast.parse(file.read_text(), type_comments=True, feature_version=(3, 5))


def test_every_release_is_probed():
    probed = {each.entry for each in full_pairings() if applies(each.probe, each.entry)}
    assert probed == {entry for package in catalogue_packages().values() for entry in package.entries}


def test_each_complaint_has_probes_or_a_reason():
    complaints = tomllib.loads(COMPLAINTS.read_text())
    letters = {probe.name: probe.complaint for probe in catalogue_probes()}
    assert list(complaints) == list("ABCDEFG")
    for letter, complaint in complaints.items():
        assert complaint["probes"] or complaint["unmeasured"]
        assert all(letters[name] == letter for name in complaint["probes"])
        versions = [release.version for release in releases_of(complaint["package"])]
        assert complaint["version"] in versions if "version" in complaint else versions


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
