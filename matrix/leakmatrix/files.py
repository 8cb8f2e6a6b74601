"""Writing files that another run may be reading, in folders that hold the user's files too."""

import hashlib
import os
import uuid
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old file or the whole new one, even after a kill or on a full disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def sealed(path: Path, content: bytes) -> bytes:
    """HTML, XML or Markdown, with a last line by which `is_sealed` knows the file."""
    return content + _seal(path, content)


def is_sealed(path: Path) -> bool:
    """Whether we wrote this very file. One that was edited, renamed or copied has become the user's."""
    mark = len(_seal(path, b""))
    try:
        if path.is_symlink() or not path.is_file():
            return False
        content = path.read_bytes()
    except OSError:
        return False
    return content[-mark:] == _seal(path, content[:-mark])


def _seal(path: Path, content: bytes) -> bytes:
    digest = hashlib.sha256(os.fsencode(path.name) + b"\0" + content).hexdigest()[:16]
    return f"\n<!-- leakmatrix {digest} -->\n".encode()
