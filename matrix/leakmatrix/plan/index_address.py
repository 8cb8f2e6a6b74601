"""The package indexes that uv or pip is set to use here. An address may carry a password: never show or store it."""

import configparser
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from leakmatrix.catalogue.tables import read_toml
from leakmatrix.errors import UsageError


def configured_index() -> str | None:
    """None where nothing is set."""
    return next(filter(None, _default_indexes()), None)


def extra_indexes() -> list[str]:
    """The indexes beside that one. They are asked first."""
    named = " ".join(os.environ.get(name, "") for name in ("UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL"))
    found = list(map(_from_variable, named.split()))
    for settings in _uv_settings():
        found += _uv_indexes(settings, is_default=False)
        found += settings.get("extra-index-url", ())
    return list(dict.fromkeys(filter(None, [*found, *(_pip_setting("extra-index-url") or "").split()])))


def with_credentials(url: str) -> str:
    """A file's address, with the credentials of the index that is on the same server."""
    file = urlsplit(url)
    for index in map(urlsplit, [*extra_indexes(), configured_index() or ""]):
        if "@" in index.netloc and (index.scheme, index.netloc.rpartition("@")[2]) == (file.scheme, file.netloc):
            return file._replace(netloc=index.netloc).geturl()
    return url


def bare_address(url: str) -> str:
    """Its host and path, without the parts that can hold a credential."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return "<address>"
    return f"{parts.netloc.rpartition('@')[2].lower()}{parts.path.rstrip('/')}"


def _default_indexes() -> Iterator[str | None]:
    yield _from_variable(os.environ.get("UV_DEFAULT_INDEX", ""))
    yield from map(os.environ.get, ("UV_INDEX_URL", "PIP_INDEX_URL"))
    for settings in _uv_settings():
        yield from _uv_indexes(settings, is_default=True)
        yield settings.get("index-url") or settings.get("pip", {}).get("index-url")
    yield _pip_setting("index-url")


def _from_variable(text: str) -> str:
    """uv's may have a name in front, as in pytorch=https://..."""
    named = re.fullmatch(r"([\w.-]+)=(.+)", text)
    return _signed_in(named[1], named[2]) if named else text


def _uv_indexes(settings: dict[str, Any], is_default: bool) -> list[str]:
    """Not those that are a folder or a flat list of files."""
    indexes = [each for each in settings.get("index", ()) if each.get("default", False) == is_default]
    served = [each for each in indexes if each.get("url", "").startswith("http") and each.get("format") != "flat"]
    return [_signed_in(each.get("name", ""), each["url"]) for each in served]


def _signed_in(name: str, url: str) -> str:
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", name).upper()
    user, password = (quote(os.environ.get(f"{prefix}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD"))
    if not (user or password):
        return url
    parts = urlsplit(url)
    return parts._replace(
        netloc=f"{user or parts.username or ''}:{password}@{parts.netloc.rpartition('@')[2]}"
    ).geturl()


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _uv_settings() -> Iterator[dict[str, Any]]:
    """The project's, and then the user's and the system's."""
    if named := os.environ.get("UV_CONFIG_FILE"):
        yield read_toml(Path(named))
        return
    for folder in (Path.cwd(), *Path.cwd().parents):
        if os.path.isfile(folder / "uv.toml"):
            yield read_toml(folder / "uv.toml")
            break
        if os.path.isfile(project := folder / "pyproject.toml") and (uv := _tool_uv(project)):
            yield uv
            break
    yield from map(read_toml, filter(os.path.isfile, (_config_home() / "uv/uv.toml", Path("/etc/uv/uv.toml"))))


def _tool_uv(project: Path) -> dict[str, Any]:
    try:
        return dict(read_toml(project).get("tool", {}).get("uv", {}))
    except UsageError:  # uv passes over such a file too
        return {}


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
