# /// script
# [tool.leakmatrix]
# operation = "Iterable field validated"
# upstream = ["https://github.com/pydantic/pydantic/issues/9243"]
# devices = ["cpu"]
# applies-to = ["pydantic>=2"]
# ///
"""Validates a model with an Iterable field."""

from typing import Any, Iterable

from pydantic import BaseModel


class Batch(BaseModel):
    ids: Iterable[int]


def step(state: Any) -> None:
    Batch(ids=[1, 2, 3])
