"""The text of a pin file."""

from codecs import BOM_UTF16_LE
from contextlib import suppress
from pathlib import Path

from leakmatrix.errors import UsageError

# A uv.lock lists every wheel of every platform, which comes to a few megabytes in a large project.
MOST_BYTES = 16 << 20


def read_text(path: Path) -> str:
    """Call it once for a file: it may be a pipe, as in `pip freeze | leakmatrix audit /dev/stdin`."""
    try:
        with path.open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    if len(content) > MOST_BYTES:
        raise UsageError(f"{path}: larger than the limit of {MOST_BYTES >> 20} MiB for a requirements or lock file")
    with suppress(UnicodeError):  # PowerShell's `pip freeze > file` writes UTF-16
        if "\0" not in (text := content.decode("utf-16" if content.startswith(BOM_UTF16_LE) else "utf-8-sig")):
            return text
    raise UsageError(f"{path}: not UTF-8 text", "Save it as UTF-8.")
