# /// script
# [tool.leakmatrix]
# operation = "TypeAdapter built"
# upstream = ["https://github.com/pydantic/pydantic/issues/8397"]
# devices = ["cpu"]
# applies-to = ["pydantic>=2"]
# ///
"""Builds a TypeAdapter for a list of a model that refers to itself, and validates one item."""

from typing import Any, List

from pydantic import BaseModel, TypeAdapter


class Label(BaseModel):
    name: str = "cat"


class Node(BaseModel):
    label: Label
    parts: List["Node"] = []


def step(state: Any) -> None:
    TypeAdapter(List[Node]).validate_python([{"label": {}}])
