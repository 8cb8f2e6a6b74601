"""Where the bundled data and the cache are."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the checkout's data folders inside the package.
DATA = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
IMAGES = DATA / "images"
PROBES = DATA / "probes"
AGENT = PACKAGE / "agent"


def cache_dir() -> Path:
    import platformdirs

    return Path(os.environ.get("LEAKMATRIX_CACHE") or platformdirs.user_cache_path("leakmatrix")).resolve()
