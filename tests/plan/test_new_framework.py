import pytest
from leakmatrix.catalogue import frameworks, targets
from leakmatrix.errors import UsageError
from leakmatrix.plan.cells import NoBuild

DEMO = """
[packages.demo]
aliases = ["pydemo"]
releases = [
    { version = "0.9", unavailable = "its makers withdrew it", advice = "Use 1.0." },
    { version = "Spring", order = "1.0", distribution-version = "1.0" },
]

[[rules]]
python = "3.10"
pypi = ["numpy==1.23.5", "demo-data=={version}"]

[[rules]]
versions = ">=1.1"
pypi = ["numpy==1.26.4"]
"""


@pytest.fixture
def catalogue(monkeypatch, tmp_path):
    caches = (
        frameworks.frameworks,
        frameworks.catalogue_packages,
        frameworks.find_package,
        frameworks._by_any_name,
        targets.parse_target,
    )

    def use(text):
        (tmp_path / "demo.toml").write_text(text)
        monkeypatch.setattr(frameworks, "IMAGES", tmp_path)
        for cache in caches:
            cache.cache_clear()

    yield use
    for cache in caches:
        cache.cache_clear()


def test_a_framework_is_a_data_file(catalogue, cells, index):
    catalogue(DEMO)
    for version in ("1.0", "1.1"):
        index.add("demo", version, "py3-none-any")
    withdrawn, listed, unlisted = cells("PyDemo")
    assert withdrawn.source == NoBuild("its makers withdrew it", "Use 1.0.")
    assert (listed.release.version, listed.release.framework) == ("Spring", "demo")
    assert {"demo==1.0", "numpy==1.23.5"} <= set(listed.source.pypi)
    assert (unlisted.source.python, unlisted.source.pypi) == ("3.10", ("demo-data==1.1", "demo==1.1", "numpy==1.26.4"))


def test_an_unknown_key_gets_the_nearest(catalogue, cells):
    catalogue(DEMO + "library_dir = ['lib']")
    with pytest.raises(UsageError, match=r"demo\.toml") as caught:
        cells("demo")
    assert "library-dirs" in caught.value.advice
