"""Downloads that fail are tried again, and their logs keep no credential."""

import re
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import tenacity

from leakmatrix.errors import BuildFailed, LeakmatrixError

ATTEMPTS = 3
LOG_CHARACTERS = 8000
FULL_DISK_ADVICE = "Free some disk with `leakmatrix clean`, or name another folder in LEAKMATRIX_CACHE."

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class DiskFull(LeakmatrixError):
    """It ends the run: every later build would fail too, and it is no answer about a release."""

    def __init__(self) -> None:
        super().__init__("the disk that holds the cache is full", FULL_DISK_ADVICE)

    def __reduce__(self) -> tuple[type["DiskFull"], tuple[()]]:
        return DiskFull, ()  # as a cluster's worker sends it back


def stop_if_disk_is_full(log: str) -> None:
    if re.search(r"No space left|quota exceeded", log, re.IGNORECASE):
        raise DiskFull


class DownloadFailed(BuildFailed):
    def __init__(self, what: str, log: str) -> None:
        advice = "Check the network, proxy and certificate settings, and run the same command again."
        stop_if_disk_is_full(log)
        super().__init__(f"could not download {what}", advice, tidy_log(log))


def retried(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    return tenacity.retry(
        retry=tenacity.retry_if_exception_type(DownloadFailed),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_exponential(multiplier=0.5),
        reraise=True,
    )(function)


def tidy_log(log: str) -> str:
    """A mirror's address may carry a password, a conda token or a signed query."""
    return re.sub(r"(?<=://)[^/\s]+@|(?<=/)t/[\w-]+/|(?<=\w)\?\w+=\S+", "", log).strip()[-LOG_CHARACTERS:]
