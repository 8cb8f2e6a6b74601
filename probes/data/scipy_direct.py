# /// script
# [tool.leakmatrix]
# operation = "DIRECT minimisation"
# upstream = ["https://github.com/scipy/scipy/commit/68d1539eff"]
# devices = ["cpu"]
# applies-to = ["scipy>=1.9"]
# ///
"""Minimises a parabola with a few evaluations of DIRECT."""

from typing import Any

from scipy.optimize import direct


def step(state: Any) -> None:
    direct(lambda point: float(point[0] ** 2), [(-1.0, 2.0)], maxfun=10, maxiter=10)
