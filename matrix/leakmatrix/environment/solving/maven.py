"""Jars, pinned by checksum. Maven downloads them, so its default repository and the user's settings apply."""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from leakmatrix.environment.cache.entries import downloads, file_lock
from leakmatrix.environment.network import tidy_log
from leakmatrix.environment.solving import conda
from leakmatrix.environment.solving.lock import file_sha256
from leakmatrix.errors import BuildFailed, Unavailable, UsageError

LIST_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:list"
TIMEOUT_SECONDS = 1800
NETWORK_ADVICE = (
    "Check the network. Mirrors and proxies go in ~/.m2/settings.xml, "
    "and a private certificate authority in MAVEN_OPTS, as -Djavax.net.ssl.trustStore=FILE."
)

_PART = r"(\w[\w.+-]*)"
_COORDINATES = re.compile(rf"{_PART}:{_PART}:{_PART}(?::{_PART})?", re.ASCII)
_LISTED = re.compile(rf"^\s+{_PART}:{_PART}:(?:jar|bundle)(?::{_PART})?:{_PART}:(?:compile|runtime)\b", re.M)
_REFUSED = re.compile(
    rf"^\[ERROR\].*?Could not (?:find artifact|transfer artifact(?=.*status(?: code)?: (?:403|410|451))) "
    rf"{_PART}:{_PART}:(?:[\w.+-]+:)+{_PART}",
    re.M,
)


class Jar(Struct, frozen=True, forbid_unknown_fields=True):
    coordinates: str  # group:artifact:version, and then :classifier if it has one
    sha256: str


def resolve(coordinates: Sequence[str]) -> tuple[Jar, ...]:
    """The jars named, and all that they need at run time."""
    if not coordinates:
        return ()
    with _repository() as repository:
        found = _download(coordinates, repository, transitive=True)
        return tuple(Jar(each, _sha256(_stored(each, repository))) for each in sorted(found))


def fetch(jars: Sequence[Jar], folder: Path) -> None:
    """Needs neither Maven nor a network for jars that were downloaded before."""
    if not jars:
        return
    with _repository() as repository:
        stored = {jar: _stored(jar.coordinates, repository) for jar in jars}
        missing = [jar for jar, file in stored.items() if _sha256(file) != jar.sha256]
        for jar in missing:
            stored[jar].unlink(missing_ok=True)
        if missing:
            _download([jar.coordinates for jar in missing], repository, transitive=False)
        for jar in missing:
            if _sha256(stored[jar]) != jar.sha256:
                raise BuildFailed(
                    f"{jar.coordinates} does not have the checksum in the lock",
                    "The repository serves another file than the one that was locked. Check Maven's mirror.",
                )
        folder.mkdir(parents=True, exist_ok=True)
        for jar, file in stored.items():
            # The agent reads a release's version from this name. Two groups can have an artifact of the same name.
            shutil.copyfile(file, folder / f"{_split(jar.coordinates)[0]}.{file.name}")


@contextmanager
def _repository() -> Iterator[Path]:
    """Apart from ~/.m2, where a local build can stand in for a release. Maven does not guard it from other runs."""
    with downloads("maven") as folder, file_lock(folder / "lock", fcntl.LOCK_EX):
        yield folder / "repository"


def _download(coordinates: Sequence[str], repository: Path, *, transitive: bool) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="leakmatrix-") as project:
        Path(project, "pom.xml").write_text(_pom(coordinates, transitive))
        executable, variables = _maven(repository.with_name("tool"))
        options = ["--batch-mode", "--quiet", "--update-snapshots"]  # the last also asks again for what was missing
        properties = [f"-Dmaven.repo.local={repository}", "-DincludeScope=runtime", "-DoutputFile=listed.txt"]
        try:
            done = subprocess.run(
                [executable, *options, *properties, LIST_GOAL],
                cwd=project,
                env={**os.environ, **variables},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise BuildFailed(f"Maven did not finish in {TIMEOUT_SECONDS} s", NETWORK_ADVICE) from error
        if done.returncode:
            raise _failure(re.sub(r"\x1b\[\d*m", "", done.stdout))
        listed = _LISTED.findall(Path(project, "listed.txt").read_text(errors="replace"))
    return [":".join(filter(None, (group, name, version, kind))) for group, name, kind, version in listed]


def _failure(log: str) -> Unavailable | BuildFailed:
    # A repository that lacks Maven's own plugin says nothing about the release.
    refused = _REFUSED.search(log) if "on project jars" in log else None
    if refused:
        return Unavailable(
            f"the Maven repository does not serve {':'.join(refused.groups())}",
            "If you have a repository that holds it, name it as a mirror in ~/.m2/settings.xml.",
        )
    return BuildFailed("Maven could not download the jars", NETWORK_ADVICE, tidy_log(log))


def _pom(coordinates: Sequence[str], transitive: bool) -> str:
    everything = "<exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>"
    dependencies = "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version>"
        f"<classifier>{classifier}</classifier><exclusions>{'' if transitive else everything}</exclusions></dependency>"
        for group, artifact, version, classifier in map(_split, coordinates)
    )
    return (
        "<project><modelVersion>4.0.0</modelVersion><groupId>leakmatrix</groupId><artifactId>jars</artifactId>"
        f"<version>0</version><dependencies>{dependencies}</dependencies></project>"
    )


def _maven(prefix: Path) -> tuple[str, dict[str, str]]:
    """The user's own if there is one, since its JDK knows this machine's certificate authorities."""
    if installed := shutil.which("mvn"):
        return installed, {}
    if not (prefix / "complete").exists():
        conda.install(conda.solve("3.12", ["maven 3.9.*", "openjdk 8.*"]).lock.conda, prefix)
        (prefix / "complete").touch()
    return str(prefix / "bin" / "mvn"), {"JAVA_HOME": str(prefix)}


def _split(coordinates: str) -> tuple[str, ...]:
    found = _COORDINATES.fullmatch(coordinates.strip())
    if not found:
        raise UsageError(f"{coordinates!r} does not name a jar", "Write group:artifact:version, with one version.")
    return found.groups("")


def _stored(coordinates: str, repository: Path) -> Path:
    group, artifact, version, classifier = _split(coordinates)
    name = "-".join(filter(None, (artifact, version, classifier)))
    return repository.joinpath(*group.split("."), artifact, version, f"{name}.jar")


def _sha256(file: Path) -> str:
    return file_sha256(file) if file.is_file() else ""
