"""CPython's own releases, as conda-forge builds them."""

from packaging.version import Version

from leakmatrix.catalogue.frameworks import CPYTHON, FREE_THREADED_CPYTHON, Entry
from leakmatrix.catalogue.names import nearest_releases
from leakmatrix.catalogue.python_names import is_free_threaded, minor, names_a_patch, python_version, series
from leakmatrix.catalogue.pythons import PYTHONS
from leakmatrix.catalogue.specs import Release
from leakmatrix.errors import UsageError
from leakmatrix.plan.conda_forge import conda_releases
from leakmatrix.plan.listing import IndexRelease


def cpython_releases(free_threaded: bool) -> list[IndexRelease]:
    """Oldest first, without those that the agent does not run on."""
    releases = conda_releases("python", "*_cp3*t" if free_threaded else "*[!t]")
    return [each for each in releases if series(each.version) in PYTHONS or minor(each.version) > (3, 10)]


def python_of(entry: Entry) -> str:
    return entry.row.version + "t" * (entry.package is FREE_THREADED_CPYTHON)


def as_target(python: str) -> str:
    """The release that `--python` means: that patch release, or the newest of the series."""
    package = FREE_THREADED_CPYTHON if is_free_threaded(python) else CPYTHON
    versions, wanted = [each.version for each in cpython_releases(is_free_threaded(python))], python_version(python)
    if names_a_patch(python):
        found = [each for each in versions if each == wanted]
    else:
        found = [each for each in versions if series(each) == wanted and not Version(each).is_prerelease]
    if not found:
        advice = nearest_releases(package, wanted, (Release(package=package.name, version=each) for each in versions))
        raise UsageError(f"conda-forge has no build of Python {python}", advice)
    return f"{package.name}=={found[-1]}"
