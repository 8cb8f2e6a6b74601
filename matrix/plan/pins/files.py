"""The bytes of a pin file."""

from pathlib import Path

from matrix.errors import UsageError

# A uv.lock lists every wheel of every platform, which comes to a few megabytes in a large project.
MOST_BYTES = 16 << 20


def read_content(path: Path) -> bytes:
    try:
        # Opening a named pipe would wait for ever.
        if path.exists() and not path.is_file():
            raise UsageError(f"{path}: not a regular file")
        with path.open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    if len(content) > MOST_BYTES:
        raise UsageError(f"{path}: larger than the limit of {MOST_BYTES >> 20} MiB for a requirements or lock file")
    return content
