"""Removes what leakmatrix made. The cache may be a folder that also holds the user's files, so all goes by name."""

import fcntl
import shutil
from dataclasses import dataclass
from functools import partial

from leakmatrix.environment.backends.docker.engine import (
    OWNER_LABEL,
    REPOSITORY,
    NoEngine,
    connect,
    engine_errors,
    key_of,
    owner,
    remove_dead_runs,
    remove_image,
)
from leakmatrix.environment.cache.entries import (
    disk_use,
    entries,
    file_lock,
    image_entry,
    prefix_entry,
    remove_leftovers,
)
from leakmatrix.locations import cache_dir

_DOWNLOADS = ("downloads/conda", "downloads/uv", "downloads/pip", "maven/repository", "maven/tool", "listings/conda")
_SMALL_FILES = ("locks/**/*.????????.linux-*.json", f"listings/{'[0-9a-f]' * 24}.json")


@dataclass
class Cleaned:
    environments: int = 0
    images: int = 0
    in_use: int = 0
    bytes: int = 0
    engine_trouble: str = ""


def clean() -> Cleaned:
    """What a live run is using stays."""
    cleaned = Cleaned()
    before = disk_use(cache_dir())
    try:
        _remove_images(cleaned)
    except NoEngine as error:
        cleaned.engine_trouble = str(error)
    remove_leftovers()
    removed = [entry.remove() for entry in entries(prefix_entry)]
    cleaned.environments = sum(removed)
    cleaned.in_use += removed.count(False)
    with file_lock(cache_dir() / "downloads.lock", fcntl.LOCK_EX | fcntl.LOCK_NB) as idle:
        if idle and not cleaned.in_use:
            for name in _DOWNLOADS:
                shutil.rmtree(cache_dir() / name, ignore_errors=True)
            for path in (path for pattern in _SMALL_FILES for path in cache_dir().glob(pattern)):
                path.unlink(missing_ok=True)
    cleaned.bytes += max(0, before - disk_use(cache_dir()))
    return cleaned


def _remove_images(cleaned: Cleaned) -> None:
    engine = connect()
    remove_dead_runs(engine)
    with engine_errors():
        images = engine.images(REPOSITORY, filters={"label": f"{OWNER_LABEL}={owner()}"})
    # An image that a user builds over ours inherits the label, but not a tag of this form. The largest is the topmost.
    for image in sorted(images, key=lambda image: -image["Size"]):
        for key in filter(None, map(key_of, image["RepoTags"] or ())):
            size = image_entry(key).last_use_and_size()[1]
            if image_entry(key).remove(partial(remove_image, engine)):
                cleaned.images += 1
                cleaned.bytes += size
            else:
                cleaned.in_use += 1
    for entry in entries(image_entry):
        entry.remove(partial(remove_image, engine))
