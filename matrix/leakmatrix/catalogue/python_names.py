"""A Python to build is named like "3.12", "3.12.6" or, for the free-threaded build, "3.13t" and "3.13.1t"."""


def is_free_threaded(python: str) -> bool:
    return python.endswith("t")


def python_version(python: str) -> str:
    return python.removesuffix("t")


def series(python: str) -> str:
    """Its major and minor version, such as "3.12"."""
    return ".".join(python_version(python).split(".")[:2])


def minor(python: str) -> tuple[int, ...]:
    return tuple(map(int, series(python).split(".")))


def names_a_patch(python: str) -> bool:
    return python_version(python) != series(python)
