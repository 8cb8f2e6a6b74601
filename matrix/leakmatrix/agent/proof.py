"""Shows which release is installed, and that the probe imported that copy and no other."""

import os
import re
import sys

from .channel import Refusal

MYPY = False
if MYPY:
    from typing import Any


class Installed(object):
    def __init__(self, distribution, module):
        # type: (str, str) -> None
        self.distribution = distribution
        self.site, metadata = find_metadata(distribution)
        self.version = read_version(metadata)
        self.modules = [module] if module else top_level_names(metadata)

    def check_imports(self):
        # type: () -> None
        for name in self.modules:
            path = getattr(sys.modules.get(name), "__file__", None)
            if path and not os.path.realpath(path).startswith(os.path.realpath(self.site) + os.sep):
                reason = "the probe imported %s from %s, not from %s %s" % (name, path, self.distribution, self.version)
                raise Refusal("wrong_release", reason)


def installed_release(proof):
    # type: (dict[str, Any]) -> Installed | None
    try:
        return Installed(proof["distribution"], proof.get("module", ""))
    except Refusal:
        if proof.get("may_lack_metadata"):
            return None
        raise


def canonical(name):
    # type: (str) -> str
    return re.sub(r"[-_.]+", "_", name).lower()


def find_metadata(distribution):
    # type: (str) -> tuple[str, str]
    for site in filter(os.path.isdir, sys.path):
        for entry in sorted(os.listdir(site)):
            stem, suffix = os.path.splitext(entry)
            if suffix in (".dist-info", ".egg-info") and canonical(stem.split("-")[0]) == canonical(distribution):
                return site, os.path.join(site, entry)
    raise Refusal("unavailable", "%s is not installed in this environment" % distribution)


def read_version(metadata):
    # type: (str) -> str
    for path in (os.path.join(metadata, "METADATA"), os.path.join(metadata, "PKG-INFO"), metadata):
        for line in lines(path):
            if line.startswith("Version:"):
                return line.split(":", 1)[1].strip()
    return ""


def top_level_names(metadata):
    # type: (str) -> list[str]
    records = lines(os.path.join(metadata, "RECORD")) + lines(os.path.join(metadata, "top_level.txt"))
    return sorted({re.split(r"[/.,]", record)[0] for record in records} - {""})


def lines(path):
    # type: (str) -> list[str]
    if not os.path.isfile(path):
        return []
    with open(path, "rb") as stream:
        return stream.read().decode("utf-8", "replace").splitlines()
