"""Find out by measurement which releases of a package leak."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas

__all__ = ["load"]


def load(*paths: str | PathLike[str]) -> "pandas.DataFrame":
    """The cells in these results folders or files, one row each, merged as `leakmatrix report` merges them.

    A file that cannot be read gives a warning that names it. The columns are listed in docs/reports.md.
    """
    from leakmatrix.report.dataframe import load_frame

    return load_frame(paths)
