"""Unpacks the tests of a release's source distribution. Nothing in it is built or run here."""

import hashlib
import re
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from leakmatrix.catalogue.specs import Release
from leakmatrix.environment.cache.entries import scratch
from leakmatrix.environment.solving.sdists import download_sdist
from leakmatrix.errors import Unavailable
from leakmatrix.plan.index_address import with_credentials
from leakmatrix.plan.pypi import source_distribution
from leakmatrix.text import file_name

MOST_BYTES, MOST_FILES = 2 << 30, 100_000
_OF_TESTS = re.compile(r"(^|/)(\w+_)?(tests?|testing|testsuite)/|(^|/)(tests?(_\w+)?|\w+_test|conftest)\.py$", re.I)
_IMPORTABLE = (".py", ".pyc", ".so")
# The project's own settings often need plugins for coverage, or turn warnings into errors. This file overrides them.
_SETTINGS = "pytest.ini"


def unpacked_tests(release: Release, folder: Path) -> Path:
    """Without the package's own modules, which would hide the installed release."""
    target = folder / file_name(release.package, release.version)
    if (target / _SETTINGS).exists():
        return target
    name = f"{release.package} {release.version}"
    found = source_distribution(release.package, release.order or release.version)
    if not found:
        raise Unavailable(f"{name} has no source distribution", "Give its tests as a path or an installed module.")
    with scratch() as downloads:
        archive = download_sdist(with_credentials(found.url), downloads / "source")
        if found.digests.get("sha256") not in (None, hashlib.sha256(archive.read_bytes()).hexdigest()):
            raise Unavailable(f"the source distribution of {name} does not match the index's hash")
        try:
            unpack_tests(archive, target)
        except (tarfile.TarError, zipfile.BadZipFile, EOFError, ValueError) as error:
            raise Unavailable(f"cannot unpack the source distribution of {name}: {error}") from error
    return target


def unpack_tests(archive: Path, target: Path) -> None:
    total = 0
    for count, (name, size, stream) in enumerate(_plain_files(archive)):
        total += size
        if total > MOST_BYTES or count >= MOST_FILES:
            raise ValueError(f"it is over the limit of {MOST_BYTES >> 30} GiB or {MOST_FILES:,} files")
        path = PurePosixPath(*PurePosixPath(name).parts[1:])
        is_code = path.suffix in _IMPORTABLE and not _OF_TESTS.search(str(path))
        if path.parts and ".." not in path.parts and not is_code and path.stem.lstrip(".") != "pytest":
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            (target / path).write_bytes(stream.read())
    target.mkdir(parents=True, exist_ok=True)
    (target / _SETTINGS).write_text("[pytest]\n")  # last, since it also marks the folder as whole


def _plain_files(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Links are left out, so nothing can be written outside the folder."""
    if not tarfile.is_tarfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield entry.filename.lstrip("/"), entry.file_size, zipped.open(entry)
        return
    with tarfile.open(archive) as tarred:
        for member in tarred:
            if member.isfile() and (stream := tarred.extractfile(member)):
                yield member.name.lstrip("/"), member.size, stream
