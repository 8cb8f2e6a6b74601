"""Environments as images, and probes in containers."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from matrix.catalogue.model import Recipe
from matrix.environment.backends.docker.base_image import obtain_base
from matrix.environment.backends.docker.container import DockerEnvironment
from matrix.environment.backends.docker.engine import connect, find_image, remove_dead_runs, remove_image
from matrix.environment.backends.docker.images import PREFIX, Images
from matrix.environment.cache.budget import DiskBudget
from matrix.environment.cache.entries import remove_leftovers
from matrix.environment.model import Origin, Progress
from matrix.environment.solving.solver import contents_of, known_contents
from matrix.errors import UsageError
from matrix.plan.model import Image, Source


class DockerBackend:
    name = "docker"

    def __init__(self, disk_budget: int, say: Progress) -> None:
        self._engine = connect()
        self._say = say
        self._budget = DiskBudget(disk_budget, partial(remove_image, self._engine))
        self._images: Images | None = None
        remove_dead_runs(self._engine)
        remove_leftovers()

    def require_base(self) -> Images:
        """Not needed to probe an image that is already there."""
        self._images = self._images or Images(self._engine, obtain_base(self._engine, self._say))
        return self._images

    def identify(self, source: Source, progress: Progress) -> Origin:
        if isinstance(source, Recipe):
            contents = contents_of(source, progress)
            return contents.origin(self.name, self.require_base().tag(contents))
        assert isinstance(source, Image)
        return Origin(backend=self.name, lock=self._existing(source)["Id"], image=source.reference)

    def is_built(self, source: Source) -> bool:
        if isinstance(source, Recipe):
            contents = known_contents(source)
            return bool(contents and find_image(self._engine, self.require_base().tag(contents)))
        return isinstance(source, Image) and bool(find_image(self._engine, source.reference))

    @contextmanager
    def prepare(self, source: Source, progress: Progress) -> Iterator[DockerEnvironment]:
        origin = self.identify(source, progress)
        if isinstance(source, Recipe):
            contents = contents_of(source, progress)
            with self.require_base().built(contents, progress) as tag:
                self._budget.enforce()
                yield DockerEnvironment(self._engine, origin, tag, [f"{PREFIX}/bin/python"], contents.variables(PREFIX))
        else:
            user = self._existing(Image(origin.lock))["Config"].get("User") or "root"
            own_user = "" if user.partition(":")[0] in ("root", "0", "") else user
            yield DockerEnvironment(self._engine, origin, origin.lock, ["python3", "python"], {}, own_user)

    def _existing(self, image: Image) -> dict[str, Any]:
        if found := find_image(self._engine, image.reference):
            return found
        raise UsageError(
            f"the Docker engine has no image {image.reference!r}", "Pull or build it first; `docker images` lists them."
        )
