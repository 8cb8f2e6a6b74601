"""The package index that this machine's uv or pip is set to use."""

import configparser
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from leakmatrix.catalogue.tables import read_toml
from leakmatrix.errors import UsageError


def configured_index() -> str | None:
    """None where nothing is set. The address may carry a password: never show or store it."""
    return next(filter(None, _addresses()), None)


def extra_indexes() -> list[str]:
    """The indexes beside that one. These addresses may carry passwords too."""
    named = " ".join(os.environ.get(name, "") for name in ("UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL"))
    # uv's may have a name in front, as in pytorch=https://...
    found = [re.sub(r"^[\w-]+=", "", each) for each in named.split()]
    for settings in _uv_settings():
        found += [index.get("url") for index in settings.get("index", ()) if not index.get("default")]
        found += settings.get("extra-index-url", ())
    return list(dict.fromkeys(filter(None, [*found, *(_pip_setting("extra-index-url") or "").split()])))


def _addresses() -> Iterator[str | None]:
    yield from map(os.environ.get, ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"))
    for settings in _uv_settings():
        yield from (index.get("url") for index in settings.get("index", ()) if index.get("default"))
        yield settings.get("index-url") or settings.get("pip", {}).get("index-url")
    yield _pip_setting("index-url")


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _uv_settings() -> Iterator[dict[str, Any]]:
    for path in (os.environ.get("UV_CONFIG_FILE"), _config_home() / "uv/uv.toml", "/etc/uv/uv.toml"):
        if path and os.path.isfile(path):
            yield read_toml(Path(path))


def _pip_setting(name: str) -> str | None:
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return None
    # A later file wins, as in pip.
    files = [Path("/etc/xdg/pip/pip.conf"), Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf"]
    files += [_config_home() / "pip/pip.conf", Path(sys.prefix) / "pip.conf"]
    settings = configparser.RawConfigParser(strict=False)
    try:
        settings.read([*files, named], encoding="utf-8-sig")
    except (configparser.Error, UnicodeDecodeError) as error:
        raise UsageError("pip's configuration cannot be read", "`pip config list` says what is wrong.") from error
    keys = [(section, key) for section in ("install", "global") for key in (name, name.replace("-", "_"))]
    return next(filter(None, (settings.get(section, key, fallback=None) for section, key in keys)), None)
