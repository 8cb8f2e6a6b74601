"""One image per lock, in three layers: base, interpreter, release."""

import os
import re
import stat
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, cast

import docker

from leakmatrix.environment.backends.docker.engine import (
    OWNER_LABEL,
    REPOSITORY,
    building_images,
    engine_errors,
    find_image,
    owner,
)
from leakmatrix.environment.cache.entries import CacheEntry, files_under, image_entry, record_growth, scratch
from leakmatrix.environment.interfaces import Progress
from leakmatrix.environment.network import FULL_DISK_ADVICE
from leakmatrix.environment.solving.contents import Contents
from leakmatrix.environment.solving.lock import digest, safe_name
from leakmatrix.environment.solving.prefix import disk_errors, fill
from leakmatrix.errors import BuildFailed, LeakmatrixError
from leakmatrix.locations import IMAGES

PREFIX = "/opt/leakmatrix"
CHUNK_BYTES = 1 << 20
# The first two record where a package came from, and a mirror's address may hold a password. The rest is half of an
# interpreter's files, and of no use without a terminal or a linker.
_LEFT_OUT = re.compile(r"conda-meta/.*|.*/direct_url\.json|share/(terminfo|man|doc|info)/.*|lib/[^/]*\.a")

Files = dict[str, os.stat_result]  # by path within the prefix


class Images:
    def __init__(self, engine: docker.APIClient, base: str) -> None:
        self._engine = engine
        self._base = base

    def tag(self, contents: Contents) -> str:
        return _tag(self._entries(contents)[1])

    def _entries(self, contents: Contents) -> tuple[CacheEntry, CacheEntry]:
        lock = contents.lock
        python = (
            f"python{lock.python[0]}.{lock.python[1]}-{digest(self._base, lock.interpreter, _template('interpreter'))}"
        )
        return image_entry(python), image_entry(digest(python, contents.key, _template("release")))

    @contextmanager
    def built(self, contents: Contents, progress: Progress) -> Iterator[tuple[str, Path]]:
        """Its tag, and a folder that is removed with it."""
        interpreter, release = self._entries(contents)
        # In this order the interpreter is always the more recently used, and so outlives the images over it.
        with interpreter.using(), release.using():
            with release.building():
                if not find_image(self._engine, _tag(release)):
                    with disk_errors(), scratch() as folder:
                        self._build(contents, folder / "prefix", progress)
            release.folder.mkdir(exist_ok=True)
            yield _tag(release), release.folder

    def _build(self, contents: Contents, folder: Path, progress: Progress) -> None:
        from leakmatrix.environment.solving import conda

        interpreter, release = self._entries(contents)
        name = safe_name(contents.recipe.name)
        progress(f"installing Python {contents.recipe.python}")
        conda.install(contents.lock.interpreter, folder, PREFIX)
        below = _files(folder)
        with interpreter.building():
            if not find_image(self._engine, _tag(interpreter)):
                progress(f"building the image of Python {contents.recipe.python}")
                self._add_layer(interpreter, _dockerfile("interpreter", self._base, name), folder, below)
        fill(folder, contents, progress, PREFIX)
        _point_scripts_at_prefix(folder)
        added = {path: new for path, new in _files(folder).items() if not _is_same(below.get(path), new)}
        progress(f"building the image of {contents.recipe.name}")
        self._add_layer(release, _dockerfile("release", _tag(interpreter), name), folder, added)

    def _add_layer(self, entry: CacheEntry, dockerfile: str, folder: Path, files: Files) -> None:
        with building_images(), engine_errors():
            events = self._engine.build(
                fileobj=cast(IO[bytes], _context(dockerfile, folder, files)),
                custom_context=True,
                tag=_tag(entry),
                network_mode="none",
                use_config_proxy=False,
                nocache=True,
                rm=True,
                forcerm=True,
                decode=True,
            )
            errors = [event["error"] for event in events if "error" in event]
        if "no space left" in "".join(errors).lower():
            raise LeakmatrixError("the Docker engine's disk is full", FULL_DISK_ADVICE)
        if errors or not find_image(self._engine, _tag(entry)):
            raise BuildFailed("Docker could not build the image", "The log below is the engine's.", "\n".join(errors))
        size = sum(status.st_size for status in files.values())
        record_growth(2 * size)  # once in the engine and once among the downloads
        entry.mark_whole(size)


def _tag(entry: CacheEntry) -> str:
    return f"{REPOSITORY}:{entry.key}"


@cache
def _template(layer: str) -> str:
    return (IMAGES / f"{layer}.Dockerfile.j2").read_text(encoding="utf-8")


def _dockerfile(layer: str, parent: str, name: str) -> str:
    import jinja2

    template = jinja2.Template(_template(layer), undefined=jinja2.StrictUndefined)
    return str(template.render(parent=parent, name=name, prefix=PREFIX, owner_label=OWNER_LABEL, owner=owner()))


def _files(folder: Path) -> Files:
    found = ((os.path.relpath(path, folder), status) for path, status in files_under(folder))
    return {path: status for path, status in found if not _LEFT_OUT.fullmatch(path)}


def _is_same(old: os.stat_result | None, new: os.stat_result) -> bool:
    return old is not None and (old.st_ino, old.st_mtime_ns) == (new.st_ino, new.st_mtime_ns)


def _point_scripts_at_prefix(folder: Path) -> None:
    """A wheel's commands name the interpreter that installed them."""
    for script in (folder / "bin").iterdir():
        if script.is_file() and not script.is_symlink():
            with script.open("rb") as stream:
                text = stream.read() if stream.read(2) == b"#!" else b""
            if bytes(folder) in text:
                script.unlink()
                script.write_bytes(b"#!" + text.replace(bytes(folder), PREFIX.encode()))
                script.chmod(0o755)


def _context(dockerfile: str, folder: Path, files: Files) -> Iterator[bytes]:
    """A tar stream, so that gigabytes are not written once more on their way. Everything is readable by anyone."""
    text = dockerfile.encode()
    yield _header("Dockerfile", tarfile.REGTYPE, 0o644, len(text)) + text + _padding(len(text))
    for parent in sorted({"."} | {str(parent) for path in files for parent in Path(path).parents}):
        yield _header(f"files/{parent}", tarfile.DIRTYPE, 0o755)
    for path, status in files.items():
        if stat.S_ISLNK(status.st_mode):
            yield _header(f"files/{path}", tarfile.SYMTYPE, 0o777, link=os.readlink(folder / path))
            continue
        mode = 0o755 if status.st_mode & stat.S_IXUSR else 0o644
        yield _header(f"files/{path}", tarfile.REGTYPE, mode, status.st_size, int(status.st_mtime))
        with (folder / path).open("rb") as stream:
            yield from iter(lambda: stream.read(CHUNK_BYTES), b"")
        yield _padding(status.st_size)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _header(name: str, kind: bytes, mode: int, size: int = 0, mtime: int = 0, link: str = "") -> bytes:
    member = tarfile.TarInfo(name)
    member.type, member.mode, member.size, member.mtime, member.linkname = kind, mode, size, mtime, link
    return member.tobuf()


def _padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)
