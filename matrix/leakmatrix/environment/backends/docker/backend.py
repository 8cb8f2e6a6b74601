"""Environments as images, and probes in containers."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import docker

from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.backends.docker import dockerfiles
from leakmatrix.environment.backends.docker.base_image import obtain_base
from leakmatrix.environment.backends.docker.container import DockerEnvironment
from leakmatrix.environment.backends.docker.engine import connect, find_image, remove_dead_runs, remove_image
from leakmatrix.environment.backends.docker.images import PREFIX, Images
from leakmatrix.environment.cache.budget import DiskBudget
from leakmatrix.environment.cache.entries import remove_leftovers
from leakmatrix.environment.interfaces import Environment, Origin, Progress, Provider
from leakmatrix.environment.solving.solver import contents_of, known_contents
from leakmatrix.errors import UsageError
from leakmatrix.plan.cells import Image, Source


class DockerBackend:
    name = "docker"

    def __init__(self, disk_budget: int, say: Progress) -> None:
        engine = connect()
        self._built = _BuiltImages(engine, disk_budget, say)
        self._kinds: dict[type[Source], Provider] = {Recipe: self._built, Image: _ExistingImages(engine)}
        remove_dead_runs(engine)
        remove_leftovers()

    def require_base(self) -> Images:
        """Not needed to probe an image that is already there."""
        return self._built.images

    def identify(self, source: Source, progress: Progress) -> Origin:
        return self._kinds[type(source)].identify(source, progress)

    def is_built(self, source: Source) -> bool:
        return self._kinds[type(source)].is_built(source)

    def prepare(self, source: Source, progress: Progress) -> AbstractContextManager[Environment]:
        return self._kinds[type(source)].prepare(source, progress)


class _BuiltImages:
    def __init__(self, engine: docker.APIClient, disk_budget: int, say: Progress) -> None:
        self._engine = engine
        self._say = say
        self._budget = DiskBudget(disk_budget, partial(remove_image, engine))

    @cached_property
    def images(self) -> Images:
        return Images(self._engine, obtain_base(self._engine, self._say))

    def identify(self, source: Recipe, progress: Progress) -> Origin:
        contents = contents_of(source, progress)
        return contents.origin(DockerBackend.name, self.images.tag(contents))

    def is_built(self, source: Recipe) -> bool:
        contents = known_contents(source)
        return bool(contents and find_image(self._engine, self.images.tag(contents)))

    @contextmanager
    def prepare(self, source: Recipe, progress: Progress) -> Iterator[DockerEnvironment]:
        origin, contents = self.identify(source, progress), contents_of(source, progress)
        with self.images.built(contents, progress) as (tag, folder):
            self._budget.enforce()
            python, variables = f"{PREFIX}/bin/python", contents.variables(PREFIX)
            yield DockerEnvironment(self._engine, origin, tag, [python], variables, bytecode=folder)


class _ExistingImages:
    def __init__(self, engine: docker.APIClient) -> None:
        self._engine = engine
        self._build = cache(dockerfiles.build)

    def identify(self, source: Image, progress: Progress) -> Origin:
        name = source.reference
        if name.startswith("./"):
            progress(f"building {name}")
            name = self._build(Path(name))
        return Origin(backend=DockerBackend.name, lock=self._inspect(name)["Id"], image=source.reference)

    def is_built(self, source: Image) -> bool:
        return bool(find_image(self._engine, source.reference))

    @contextmanager
    def prepare(self, source: Image, progress: Progress) -> Iterator[DockerEnvironment]:
        origin = self.identify(source, progress)
        config = self._inspect(origin.lock)["Config"]
        user = config.get("User") or "root"
        own_user = "" if user.partition(":")[0] in ("root", "0", "") else user
        own = {name: value for name, _, value in (each.partition("=") for each in config.get("Env") or ())}
        yield DockerEnvironment(
            self._engine, origin, origin.lock, ["python3", "python"], own, own_user, config.get("WorkingDir") or "/"
        )

    def _inspect(self, reference: str) -> dict[str, Any]:
        if found := find_image(self._engine, reference):
            return found
        raise UsageError(
            f"the Docker engine has no image {reference!r}", "Pull or build it first; `docker images` lists them."
        )
