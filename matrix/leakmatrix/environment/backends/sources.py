"""The back end for each kind of source."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NoReturn, Protocol

from leakmatrix.catalogue.specs import Device, Recipe
from leakmatrix.environment.backends.existing import ExistingInterpreters
from leakmatrix.environment.devices import require_device
from leakmatrix.environment.interfaces import Backend, Environment, Origin, Progress, Provider
from leakmatrix.errors import Unavailable
from leakmatrix.plan.cells import Image, Interpreter, NoBuild, Source


class CheckingProvider(Provider, Protocol):
    def require_possible(self, source: Any, device: Device) -> None:
        """Raises `Unavailable` for what is known without solving or building."""


class _ChosenBackend:
    def __init__(self, backend: Callable[[], Backend]) -> None:
        self._backend = backend

    def require_possible(self, source: Source, device: Device) -> None:
        require_device(source, device, self._backend().name)

    def identify(self, source: Source, progress: Progress) -> Origin:
        return self._backend().identify(source, progress)

    def is_built(self, source: Source) -> bool:
        return self._backend().is_built(source)

    def prepare(self, source: Source, progress: Progress) -> AbstractContextManager[Environment]:
        return self._backend().prepare(source, progress)


class _NoBuilds:
    def is_built(self, source: NoBuild) -> bool:
        return False

    def require_possible(self, source: NoBuild, device: Device) -> NoReturn:
        raise Unavailable(source.reason, source.advice)

    def identify(self, source: NoBuild, progress: Progress) -> NoReturn:
        raise Unavailable(source.reason, source.advice)

    def prepare(self, source: NoBuild, progress: Progress) -> NoReturn:
        raise Unavailable(source.reason, source.advice)


def providers(backend: Callable[[], Backend]) -> dict[type[Source], CheckingProvider]:
    """`backend` is called only for the kinds that need it."""
    chosen = _ChosenBackend(backend)
    return {Recipe: chosen, Image: chosen, Interpreter: ExistingInterpreters(), NoBuild: _NoBuilds()}
