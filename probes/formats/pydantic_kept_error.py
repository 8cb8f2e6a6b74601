# /// script
# [tool.leakmatrix]
# operation = "validator's error kept in a local"
# upstream = ["https://github.com/dapper91/pydantic-xml/issues/222"]
# devices = ["cpu"]
# applies-to = ["pydantic>=2"]
# ///
"""Keeps the error from a field validator in a local variable, which makes a cycle through its traceback."""

from typing import Any

from pydantic import BaseModel, ValidationError, field_validator


class Request(BaseModel):
    text: str

    @field_validator("text")
    @classmethod
    def refuse(cls, text: str) -> str:
        raise ValueError("too long")


def step(state: Any) -> None:
    errors = []
    try:
        Request(text="a cat")
    except ValidationError as error:
        errors.append(error)
