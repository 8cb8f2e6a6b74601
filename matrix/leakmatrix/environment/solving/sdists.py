"""A release under test is never built from source that needs a compiler."""

import re
import tarfile
import zipfile
from pathlib import Path

import requests

from leakmatrix.environment.network import DownloadFailed, retried
from leakmatrix.environment.solving.installers import NO_BUILD_ADVICE
from leakmatrix.errors import Unavailable

_COMPILED = re.compile(r"\.(c|cc|cpp|cxx|pyx|rs|f|f90)$")
_NOT_INSTALLED = re.compile(r"/(tests?|docs?|examples?|benchmarks?)/")


def needs_compiler(sdist: Path) -> bool:
    if zipfile.is_zipfile(sdist):
        with zipfile.ZipFile(sdist) as zipped:
            names = zipped.namelist()
    else:
        with tarfile.open(sdist) as tarred:
            names = tarred.getnames()
    return any(_COMPILED.search(name) and not _NOT_INSTALLED.search(name) for name in names)


def no_wheel(name: str, python: str) -> Unavailable:
    """Many extensions fall back to plain Python in silence, and the cell would then be of other code than users run."""
    return Unavailable(
        f"this release of {name} needs a compiler, and has no wheel for Python {python}", NO_BUILD_ADVICE
    )


@retried
def download_sdist(url: str, path: Path) -> Path:
    try:
        response = requests.get(url, timeout=60)
        response.raise_for_status()
    except requests.RequestException as error:
        raise DownloadFailed(path.name, str(error)) from error
    path.write_bytes(response.content)
    return path
