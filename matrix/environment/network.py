"""Downloads that fail are tried again, and their logs keep no credential."""

import re
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import tenacity

from matrix.errors import BuildFailed

ATTEMPTS = 3
LOG_CHARACTERS = 8000
FULL_DISK_ADVICE = "Free some disk with `leakmatrix clean`, or name another folder in LEAKMATRIX_CACHE."

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class DownloadFailed(BuildFailed):
    def __init__(self, what: str, log: str) -> None:
        advice = "Check the network, proxy and certificate settings, and run the same command again."
        if "No space left" in log:
            what, advice = f"{what}: the disk is full", FULL_DISK_ADVICE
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
