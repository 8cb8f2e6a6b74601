"""The failures that a user can act on. The command line prints these without a traceback."""


class LeakmatrixError(Exception):
    """Something went wrong outside the probe. `advice` says what to try next."""

    exit_code = 3

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.advice = advice


class UsageError(LeakmatrixError):
    """The call, or a file that it names, is wrong."""

    exit_code = 2


class Unavailable(LeakmatrixError):
    """No such build, device or archive here. It becomes an `unavailable` cell."""


class BuildFailed(LeakmatrixError):
    """An environment could not be made. It becomes an `error` cell, which is never reused."""

    def __init__(self, message: str, advice: str = "", log: str = "") -> None:
        super().__init__(message, advice)
        self.log = log
