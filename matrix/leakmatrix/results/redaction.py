"""Results get shared, so text from this machine loses its secrets and its paths."""

import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from leakmatrix.locations import DATA, cache_dir

SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH", re.IGNORECASE)
URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s@]+@")
# Shorter values, such as "1" or "true", stand in too much ordinary text and hide nothing.
SHORTEST_SECRET = 6


def redact(text: str, probe_folder: Path, variables: Iterable[tuple[str, str]]) -> str:
    secrets = [*variables, *((name, value) for name, value in os.environ.items() if SECRET_NAME.search(name))]
    for name, value in sorted(secrets, key=lambda secret: -len(secret[1])):
        if len(value) >= SHORTEST_SECRET:
            text = text.replace(value, f"<{name}>")
    folders = {
        Path(tempfile.gettempdir()): "<tmp>",
        Path.cwd(): ".",
        Path.home(): "~",
        DATA: "<leakmatrix>",
        cache_dir(): "<cache>",
        probe_folder: "<probe>",
    }
    for folder in sorted(folders, key=lambda folder: -len(folder.parts)):
        if folder != folder.parent:
            text = re.sub(rf"(?<![\w.>-]){re.escape(str(folder))}(?![\w.-])", folders[folder], text)
    return URL_CREDENTIALS.sub("<credentials>@", text)
