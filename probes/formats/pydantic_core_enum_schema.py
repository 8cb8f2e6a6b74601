# /// script
# [tool.leakmatrix]
# operation = "serializer of a new Enum"
# upstream = ["https://github.com/pydantic/pydantic/issues/13621"]
# devices = ["cpu"]
# applies-to = ["pydantic-core>=2.17"]
# ///
"""Builds a serializer for a new Enum that refers back to it, as a model defined at run time does."""

import enum
from typing import Any

from pydantic_core import SchemaSerializer, core_schema


def step(state: Any) -> None:
    labels = enum.Enum("Label", "CAT DOG")
    labels.serializer = SchemaSerializer(core_schema.enum_schema(labels, list(labels)))
