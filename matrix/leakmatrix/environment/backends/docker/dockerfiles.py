"""Builds a Dockerfile of the user's. Docker's own command does it, since only that has BuildKit and their logins."""

import shutil
import subprocess
from pathlib import Path

from leakmatrix.environment.backends.docker.engine import OWNER_LABEL, REPOSITORY, building_images, owner
from leakmatrix.environment.cache.entries import image_entry
from leakmatrix.environment.network import tidy_log
from leakmatrix.environment.solving.lock import digest
from leakmatrix.errors import BuildFailed, UsageError


def build(dockerfile: Path) -> str:
    """The image's tag. `leakmatrix clean` removes it."""
    if not shutil.which("docker"):
        raise UsageError(f"building {dockerfile} needs the `docker` command", "Install it, or name a built image.")
    path = dockerfile.resolve()
    entry = image_entry(digest(str(path)))
    tag = f"{REPOSITORY}:{entry.key}"
    command = ["docker", "build", "--file", str(path), "--tag", tag, "--label", f"{OWNER_LABEL}={owner()}"]
    with entry.using(), entry.building(), building_images():
        done = subprocess.run(
            [*command, "--force-rm", str(path.parent)], stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
        )
        if done.returncode:
            advice = "Its own folder is the build's context. If it needs another, build it and name the image."
            raise BuildFailed(f"Docker could not build {dockerfile}", advice, tidy_log(done.stdout + done.stderr))
        entry.mark_whole(0)
    return tag
