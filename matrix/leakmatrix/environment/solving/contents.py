"""What goes into an environment, whichever back end holds it."""

from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.interfaces import Origin
from leakmatrix.environment.solving import intel_archive
from leakmatrix.environment.solving.lock import Lock, digest

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class Contents:
    recipe: Recipe
    lock: Lock
    archive_sha256: str = ""

    @cached_property
    def key(self) -> str:
        """Stands for the files: recipes that come to the same pins share an environment."""
        return digest(replace(self.lock, adjustments=()), self.archive_sha256)

    def origin(self, backend: str, image: str = "") -> Origin:
        everything = digest(self.key, self.recipe.library_dirs, self.recipe.variables)
        archive = {self.recipe.archive: f"sha256:{self.archive_sha256}"} if self.archive_sha256 else {}
        return Origin(backend=backend, lock=everything, image=image, packages=self.lock.packages() | archive)

    def variables(self, prefix: str) -> dict[str, str]:
        libraries = [*self.recipe.library_dirs, *([intel_archive.LIBRARIES] if self.archive_sha256 else [])]
        loader = {"LD_LIBRARY_PATH": ":".join(f"{prefix}/{folder}" for folder in libraries)} if libraries else {}
        common = {"PATH": f"{prefix}/bin:{SYSTEM_PATH}", "LANG": "C.UTF-8", "PYTHONNOUSERSITE": "1"}
        return common | loader | dict(self.recipe.variables)
