# /// script
# [tool.leakmatrix]
# operation = "JSON request served"
# devices = ["cpu"]
# applies-to = ["starlette"]
# ///
"""Calls an application with one JSON route, as an ASGI server would."""

from typing import Any

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route


async def echo(request: Any) -> Any:
    return JSONResponse(await request.json())


async def receive() -> Any:
    return {"type": "http.request", "body": b'{"text": "a cat"}'}


async def send(message: Any) -> None:
    assert message.get("status", 200) == 200


def setup(ctx: Any) -> Any:
    return Starlette(routes=[Route("/predict", echo, methods=["POST"])])


async def step(app: Any) -> None:
    await app({"type": "http", "method": "POST", "path": "/predict", "headers": [], "query_string": b""}, receive, send)
