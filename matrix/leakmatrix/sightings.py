"""What a watch saw in snapshots of a running program, as it is stored. It has names from code, and never data."""

from typing import Literal

from msgspec import Struct


class Sighting(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Something in one process that was larger in the last snapshot than in an earlier one."""

    # Nothing points to it; it waits for Python's collector; an object has it; a library's variables have it; or
    # an allocator keeps it for later.
    kind: Literal["lost", "garbage", "held", "native", "free"]
    pid: int
    seconds: list[float]  # of each snapshot, since the watch began
    bytes: list[int]
    counts: list[int] = []  # of a collection's entries, or of the blocks that nothing points to
    types: list[str] = []  # the Python types that it gains, most first
    block_size: int = 0  # the commonest of the lost blocks that are no objects
    holder: str = ""  # a path, or the file of a library
    holder_type: str = ""
    limit: int = 0  # the entries that it may have, if it declares that
    kept_by: str = ""  # "workload", "python" or a package
    version: str = ""  # of that package


class Watch(Struct, kw_only=True, omit_defaults=True):
    sightings: list[Sighting] = []
    snapshots: int = 0  # of the process that has the most
    unread: list[str] = []  # sentences on what could not be read, and on the remedy
    python: str = ""
    packages: dict[str, str] = {}  # the version of each that the program has imported
    imported_until: float = 0.0  # the seconds of the last snapshot that found it importing many modules
    limit: int = 0  # on its memory
    used: int = 0  # of that limit, if its control group counts that: processes share pages, so their RSS is more
    is_container: bool = False
    uses_gpu: bool = False
    has_ended: bool = False
    exit_code: int | None = None  # if we started it; negative for a signal
