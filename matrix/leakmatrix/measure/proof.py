"""Whether the release that the agent found is the one that was asked for."""

from packaging.version import InvalidVersion, Version

from leakmatrix.catalogue.model import Proof
from leakmatrix.measure.link import ProbeFailed
from leakmatrix.samples import Failure


def check_release(proof: Proof | None, installed: str) -> None:
    if proof and proof.may_lack_metadata and not installed:
        return
    if proof and (asked := proof.version or proof.base_version) and not _is_same(asked, installed, bool(proof.version)):
        reason = f"Asked for {proof.distribution} {asked}, but this environment has {installed or 'none'}."
        raise ProbeFailed(Failure(kind="wrong_release", reason=reason))


def _is_same(asked: str, installed: str, exactly: bool) -> bool:
    try:
        found = Version(installed.removesuffix("-SNAPSHOT"))
        return Version(Version(asked).public) == Version(found.public if exactly else found.base_version)
    except InvalidVersion:
        return asked == installed
