"""What is done with one kind of source."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from leakmatrix.environment.model import Environment, Origin, Progress


class Provider(Protocol):
    """The methods of a `Backend`, for one kind of source. It is given no other kind."""

    def identify(self, source: Any, progress: Progress) -> Origin: ...

    def is_built(self, source: Any) -> bool: ...

    def prepare(self, source: Any, progress: Progress) -> AbstractContextManager[Environment]: ...
