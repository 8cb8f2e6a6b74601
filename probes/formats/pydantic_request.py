# /// script
# [tool.leakmatrix]
# operation = "request validated and one refused"
# devices = ["cpu"]
# applies-to = ["pydantic>=2"]
# ///
"""Validates a JSON request and writes it out again, then lists the errors of a bad one."""

from typing import Any, List

from pydantic import BaseModel, ValidationError


class Request(BaseModel):
    texts: List[str]
    top_k: int = 5


def step(state: Any) -> None:
    Request.model_validate_json('{"texts": ["a cat"], "top_k": 3}').model_dump_json()
    try:
        Request.model_validate({"texts": 7})
    except ValidationError as error:
        error.errors()
