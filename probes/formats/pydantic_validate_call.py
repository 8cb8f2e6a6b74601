# /// script
# [tool.leakmatrix]
# operation = "method wrapped by validate_call"
# upstream = ["https://github.com/pydantic/pydantic/issues/8239"]
# devices = ["cpu"]
# applies-to = ["pydantic>=2"]
# ///
"""Wraps a method of a new object with validate_call, and keeps the wrapper on the object."""

from typing import Any

from pydantic import validate_call


class Client:
    def __init__(self) -> None:
        self.checked = validate_call(self.predict)

    def predict(self, top_k: int) -> None:
        pass


def step(state: Any) -> None:
    Client()
