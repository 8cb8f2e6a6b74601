"""What goes into an environment, whichever back end holds it."""

from dataclasses import dataclass
from functools import cached_property

from matrix.catalogue.model import Recipe
from matrix.environment import intel_archive
from matrix.environment.lock import Lock, digest, file_sha256, find_lock
from matrix.environment.model import Origin, Progress
from matrix.environment.solving import lock_for
from matrix.errors import Unavailable

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class Contents:
    recipe: Recipe
    lock: Lock
    archive_sha256: str = ""

    @cached_property
    def key(self) -> str:
        """Stands for the files: recipes that come to the same pins share an environment."""
        return digest(self.lock, self.archive_sha256)

    def origin(self, backend: str, image: str = "") -> Origin:
        everything = digest(self.key, self.recipe.library_dirs, self.recipe.variables)
        archive = {self.recipe.archive: f"sha256:{self.archive_sha256}"} if self.archive_sha256 else {}
        return Origin(backend=backend, lock=everything, image=image, packages=self.lock.packages() | archive)

    def variables(self, prefix: str) -> dict[str, str]:
        libraries = [*self.recipe.library_dirs, *([intel_archive.LIBRARIES] if self.archive_sha256 else [])]
        loader = {"LD_LIBRARY_PATH": ":".join(f"{prefix}/{folder}" for folder in libraries)} if libraries else {}
        common = {"PATH": f"{prefix}/bin:{SYSTEM_PATH}", "LANG": "C.UTF-8", "PYTHONNOUSERSITE": "1"}
        return common | loader | dict(self.recipe.variables)


def contents_of(recipe: Recipe, progress: Progress) -> Contents:
    archive_sha256 = _archive_sha256(recipe)
    return Contents(recipe, lock_for(recipe, progress), archive_sha256)


def known_contents(recipe: Recipe) -> Contents | None:
    """Never solves."""
    lock = find_lock(recipe)
    try:
        return Contents(recipe, lock, _archive_sha256(recipe)) if lock else None
    except Unavailable:
        return None


def _archive_sha256(recipe: Recipe) -> str:
    return file_sha256(intel_archive.locate(recipe.archive)) if recipe.archive else ""
