# /// script
# [tool.leakmatrix]
# operation = "JSON validated and written"
# devices = ["cpu"]
# applies-to = ["pydantic-core"]
# ///
"""Validates JSON against a core schema, and serialises the result."""

from typing import Any

from pydantic_core import SchemaSerializer, SchemaValidator, core_schema


def setup(ctx: Any) -> Any:
    schema = core_schema.dict_schema(core_schema.str_schema(), core_schema.list_schema(core_schema.float_schema()))
    return SchemaValidator(schema), SchemaSerializer(schema)


def step(state: Any) -> None:
    validator, serializer = state
    serializer.to_json(validator.validate_json('{"scores": [0.5, 0.25]}'))
