# /// script
# [tool.leakmatrix]
# operation = "JSON request served"
# devices = ["cpu"]
# applies-to = ["aiohttp"]
# ///
"""Posts JSON to a loopback server over one connection, and reads the answer."""

from typing import Any

import aiohttp
from aiohttp import web


async def echo(request: Any) -> Any:
    return web.json_response(await request.json())


async def setup(ctx: Any) -> Any:
    app = web.Application()
    app.router.add_post("/predict", echo)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return runner, aiohttp.ClientSession(), "http://127.0.0.1:%d/predict" % runner.addresses[0][1]


async def step(state: Any) -> None:
    _, session, url = state
    async with session.post(url, json={"text": "a cat"}) as response:
        assert await response.json() == {"text": "a cat"}


async def teardown(state: Any) -> None:
    runner, session, _ = state
    await session.close()
    await runner.cleanup()
