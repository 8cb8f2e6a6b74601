"""What a container sees of this machine. Its user is not the one who owns the files."""

import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

# Of the other files beside a probe whose folder cannot be mounted as it is.
COPY_BYTES = 256 << 20
COPY_ENTRIES = 2000


def readable_folder(folder: Path, needed: Sequence[Path], spare: Path) -> Path:
    """`folder` itself if any user can read it, or else a copy made at `spare`. A home folder is never mounted."""
    parents = {parent for path in needed for parent in path.parents if parent.is_relative_to(folder)}
    if not Path.home().is_relative_to(folder) and all(map(_anyone_can_read, (folder, *parents, *needed))):
        return folder
    for path in needed:
        _copy(path, spare / path.relative_to(folder))
    room = COPY_BYTES
    for path in _visible_files(folder):
        with suppress(OSError):
            if path not in needed and (size := path.stat().st_size) <= room:
                _copy(path, spare / path.relative_to(folder))
                room -= size
    for parent, _, _ in os.walk(spare):
        os.chmod(parent, 0o755)
    return spare


def _anyone_can_read(path: Path) -> bool:
    mode = path.lstat().st_mode
    wanted = stat.S_IROTH | (stat.S_IXOTH if stat.S_ISDIR(mode) else 0)
    return mode & wanted == wanted and not stat.S_ISLNK(mode)


def _visible_files(folder: Path) -> Iterator[Path]:
    """Nearest first. In a home folder, only those right beside the probe."""
    seen = 0
    folders = [folder]
    for parent in folders:
        with suppress(OSError):
            for path in sorted(path for path in parent.iterdir() if not path.name.startswith((".", "__pycache__"))):
                if (seen := seen + 1) > COPY_ENTRIES:
                    return
                if path.is_file():
                    yield path
                elif path.is_dir() and not path.is_symlink() and not Path.home().is_relative_to(folder):
                    folders.append(path)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    target.chmod(0o755 if os.access(source, os.X_OK) else 0o644)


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
