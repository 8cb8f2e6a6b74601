"""The package index that this machine's uv or pip is set to use."""

import configparser
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from matrix.catalogue.tables import read_toml
from matrix.errors import UsageError


def configured_index() -> str | None:
    """None where nothing is set. The address may carry a password: never show or store it."""
    return next(filter(None, _addresses()), None)


def _addresses() -> Iterator[str | None]:
    yield from map(os.environ.get, ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"))
    home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    for path in (os.environ.get("UV_CONFIG_FILE"), home / "uv/uv.toml", "/etc/uv/uv.toml"):
        if path and os.path.isfile(path):
            settings = read_toml(Path(path))
            yield from (index.get("url") for index in settings.get("index", ()) if index.get("default"))
            yield settings.get("index-url") or settings.get("pip", {}).get("index-url")
    yield _pip_index(home)


def _pip_index(home: Path) -> str | None:
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return None
    # A later file wins, as in pip.
    files = [Path("/etc/xdg/pip/pip.conf"), Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf", home / "pip/pip.conf"]
    settings = configparser.RawConfigParser(strict=False)
    try:
        settings.read([*files, Path(sys.prefix) / "pip.conf", named], encoding="utf-8-sig")
    except (configparser.Error, UnicodeDecodeError) as error:
        raise UsageError("pip's configuration cannot be read", "`pip config list` says what is wrong.") from error
    keys = [(section, key) for section in ("install", "global") for key in ("index-url", "index_url")]
    return next(filter(None, (settings.get(section, key, fallback=None) for section, key in keys)), None)
