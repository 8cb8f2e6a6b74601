"""The output folder, which may hold other people's files."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from leakmatrix.errors import LeakmatrixError, UsageError

# Each kind of file that we write says so within this many bytes of its start.
SIGNATURE_BYTES = 512


@contextmanager
def writing_to(out: Path) -> Iterator[None]:
    """One writer at a time, so that the front page never links to a page that another run has just removed."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is not a folder", "Give a folder to --out.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / ".report.lock"):
            yield
    except OSError as error:
        raise LeakmatrixError(f"cannot write the report to {out}: {error}") from error


def refuse_foreign(path: Path, signature: str) -> None:
    if path.exists() and not _is_ours(path, signature):
        raise UsageError(f"{path} was not written by leakmatrix, so it stays", "Move it, or give another --out.")


def publish(path: Path, content: bytes, signature: str) -> None:
    """Inside `writing_to`. Unlike a result, a page can be drawn again, so it is not worth a sync to disk."""
    refuse_foreign(path, signature)
    if path.exists() and path.stat().st_size == len(content) and path.read_bytes() == content:
        return
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(".report.draft")
    draft.unlink(missing_ok=True)
    draft.write_bytes(content)
    draft.replace(path)


def remove_stale(folder: Path, current: Collection[Path], signature: str) -> None:
    for path in folder.glob("*.html"):
        if path not in current and _is_ours(path, signature):
            path.unlink()


def _is_ours(path: Path, signature: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return signature.encode() in stream.read(SIGNATURE_BYTES)
