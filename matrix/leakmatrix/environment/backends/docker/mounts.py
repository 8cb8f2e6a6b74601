"""What a container sees of this machine. In the sandbox, none of its writes reaches the user's files."""

import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import docker
from docker.types import DriverConfig, Mount

from leakmatrix.environment.backends.docker.engine import engine_errors
from leakmatrix.environment.sandbox.copying import MOST_BYTES, MOST_ENTRIES, Copier, nearest_entries
from leakmatrix.environment.sandbox.system import is_on_disk, is_within, mounts


@cache
def _engine_facts(engine: docker.APIClient) -> dict[str, Any]:
    with engine_errors():
        return engine.info()


def own_user(engine: docker.APIClient) -> str:
    """Who owns our files, as a container sees them. It also lets us watch its processes from outside."""
    is_mapped_to_root = "name=rootless" in (_engine_facts(engine).get("SecurityOptions") or ())
    return "0:0" if is_mapped_to_root or not os.getuid() else f"{os.getuid()}:{os.getgid()}"


def can_layer(engine: docker.APIClient) -> bool:
    """An engine in a virtual machine knows our folders by other paths."""
    return bool(_engine_facts(engine).get("KernelVersion") == os.uname().release)


def bind(path: Path, inside: str, *, read_only: bool = False) -> Mount:
    return Mount(inside, str(path.resolve()), "bind", read_only=read_only)


@dataclass
class Shown:
    run: Path  # holds the copies, and what the container writes
    layering: bool  # the engine can mount overlays
    sandbox: bool
    as_owner: bool  # the container's user owns our files

    def empty(self, inside: str) -> Mount:
        folder = self._new_folder()
        folder.chmod(0o1777)
        return bind(folder, inside)

    def read_only(self, folder: Path, inside: str, needed: Sequence[Path] = ()) -> Mount:
        is_shown = not needed or self._can_be_shown(folder, needed)
        return bind(folder if is_shown else self._copy(folder, needed), inside, read_only=True)

    def writable(self, path: Path, inside: str, needed: Sequence[Path] = ()) -> list[Mount]:
        """An overlay, or else a copy. What is too large to copy and can have no overlay is read-only."""
        path = path.resolve()
        if needed and not self._can_be_shown(path, needed):
            return [bind(self._copy(path, needed), inside)]
        if not self.sandbox:
            return [bind(path, inside)]
        if not path.is_dir():
            copy = self._new_folder() / path.name
            return [bind(_opened(copy), inside) if Copier().copy(str(path), str(copy)) else _fixed(path, inside)]
        can_overlay = self.layering and is_on_disk(str(self.run.parent))
        if not (can_overlay and self.as_owner) and (whole := self._whole_copy(path)):
            return [bind(whole, inside)]
        if not can_overlay:
            return [_fixed(path, inside)]
        # An overlay leaves out what is mounted below its folder.
        below = [Path(point) for point in sorted(mounts()) if is_within(point, str(path)) and Path(point) != path]
        return [
            self._overlay(each, os.path.normpath(f"{inside}/{each.relative_to(path)}"))
            if each.is_dir()
            else _fixed(each, f"{inside}/{each.relative_to(path)}")
            for each in (path, *filter(os.path.exists, below))
        ]

    def _overlay(self, folder: Path, inside: str) -> Mount:
        """A volume that the engine mounts, and removes with the container."""
        layer = self._new_folder()
        (layer / "lower").symlink_to(folder)  # the options have no quoting
        (layer / "work").mkdir()
        (layer / "upper").mkdir()
        _opened(layer / "upper")
        options = f"lowerdir={layer}/lower,upperdir={layer}/upper,workdir={layer}/work"
        driver = DriverConfig("local", {"type": "overlay", "device": "overlay", "o": options})
        return Mount(inside, None, "volume", no_copy=True, driver_config=driver)

    def _can_be_shown(self, folder: Path, needed: Sequence[Path]) -> bool:
        """A home folder is never mounted, and a link may lead to where the container cannot see."""
        paths = {folder, *needed, *(parent for path in needed for parent in path.parents if folder in parent.parents)}
        is_readable = all(not path.is_symlink() and (self.as_owner or _anyone_can_read(path)) for path in paths)
        return is_readable and not Path.home().is_relative_to(folder)

    def _copy(self, folder: Path, needed: Sequence[Path]) -> Path:
        """The needed files, and the nearest that are not hidden. Of a home folder, only those right beside them."""
        copy, copier = self._new_folder(), Copier()
        is_home = Path.home().is_relative_to(folder)
        for path in needed:
            (copy / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy / path.relative_to(folder))
        for entry in nearest_entries(str(folder), lambda entry: not (is_home or _is_hidden(entry))):
            target = copy / Path(entry.path).relative_to(folder)
            if entry.is_dir(follow_symlinks=False) and not (is_home or _is_hidden(entry)):
                target.mkdir(exist_ok=True)
            elif not (_is_hidden(entry) or target.exists()):
                copier.copy(os.path.realpath(entry.path), str(target))
        return _opened(copy)

    def _whole_copy(self, folder: Path) -> Path | None:
        entries = list(nearest_entries(str(folder), lambda entry: True))
        if (
            len(entries) > MOST_ENTRIES
            or sum(each.stat(follow_symlinks=False).st_size for each in entries) > MOST_BYTES
        ):
            return None
        copy = self._new_folder()
        with suppress(shutil.Error):  # for a socket, or a file that we cannot read either
            shutil.copytree(folder, copy, symlinks=True, dirs_exist_ok=True)
        return _opened(copy)

    def _new_folder(self) -> Path:
        self.run.mkdir(exist_ok=True)
        return Path(mkdtemp(dir=self.run))


def _fixed(path: Path, inside: str) -> Mount:
    return bind(path, inside, read_only=True)


def _opened(copy: Path) -> Path:
    """For any user of the container. The run's folder above it is closed to the users of this machine."""
    for path in (copy, *copy.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o777 if os.access(path, os.X_OK) else 0o666)
    return copy


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    return entry.name.startswith((".", "__pycache__"))


def _anyone_can_read(path: Path) -> bool:
    mode = path.lstat().st_mode
    wanted = stat.S_IROTH | (stat.S_IXOTH if stat.S_ISDIR(mode) else 0)
    return mode & wanted == wanted


@contextmanager
def writable_by_anyone(folder: Path | None) -> Iterator[None]:
    if folder is None:
        yield
        return
    mode = stat.S_IMODE(folder.stat().st_mode)
    folder.chmod(0o777)
    try:
        yield
    finally:
        folder.chmod(mode)
