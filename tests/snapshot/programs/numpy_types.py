"""numpy allocates its dtype classes itself, so their blocks do not look like those of other objects."""

import os

import numpy as np

dtypes = [np.dtype([("a", "i4")]), np.dtype("U7"), np.dtype("S7"), np.dtype("M8[s]"), np.dtype(">f8")]
while os.read(0, 1):
    os.write(1, b".")
