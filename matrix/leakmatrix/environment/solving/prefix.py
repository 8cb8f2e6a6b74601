"""Fills a folder with an environment's files. Both back ends get theirs from here, so the two hold the same bytes."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from leakmatrix.environment.cache.entries import disk_use, prefix_entry, record_growth
from leakmatrix.environment.interfaces import Progress
from leakmatrix.environment.network import FULL_DISK_ADVICE, stop_if_disk_is_full
from leakmatrix.environment.solving import intel_archive
from leakmatrix.environment.solving.contents import Contents
from leakmatrix.errors import BuildFailed


@contextmanager
def built_prefix(contents: Contents, progress: Progress) -> Iterator[Path]:
    entry = prefix_entry(contents.key)
    with entry.using():
        with entry.building(), disk_errors():
            if not (entry.is_whole and entry.folder.is_dir()):
                try:
                    shutil.rmtree(entry.folder, ignore_errors=True)
                    fill(entry.folder, contents, progress)
                    size = disk_use(entry.folder)
                    record_growth(size)
                    entry.mark_whole(size)
                except BaseException:
                    shutil.rmtree(entry.folder, ignore_errors=True)
                    raise
        yield entry.folder


def fill(folder: Path, contents: Contents, progress: Progress, final_prefix: str | None = None) -> None:
    from leakmatrix.environment.solving import conda, maven, pypi

    recipe, lock = contents.recipe, contents.lock
    progress(f"installing {recipe.name}: {len(lock.interpreter) + len(lock.conda)} from conda-forge")
    conda.install(lock.interpreter | lock.conda, folder, final_prefix)
    if lock.pypi or lock.projects:
        progress(f"installing {recipe.name}: {len(lock.pypi)} from PyPI")
        pypi.install(lock, recipe, folder)
    if lock.maven:
        progress(f"installing {recipe.name}: {len(lock.maven)} from Maven")
        maven.fetch([maven.Jar(*pin) for pin in lock.maven.items()], folder / "jars")
    if contents.archive_sha256:
        progress(f"installing {recipe.archive}")
        intel_archive.install(recipe.archive, folder)


@contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        stop_if_disk_is_full(str(error))
        raise BuildFailed(f"could not write the environment: {error.strerror or error}", FULL_DISK_ADVICE) from error
