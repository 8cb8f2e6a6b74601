# /// script
# [tool.leakmatrix]
# operation = "404 behind a middleware"
# upstream = ["https://github.com/aio-libs/aiohttp/security/advisories/GHSA-27mf-ghqm-j3j8"]
# devices = ["cpu"]
# applies-to = ["aiohttp"]
# ///
"""Requests a missing path from a loopback server that has one middleware."""

from typing import Any

import aiohttp
from aiohttp import web


@web.middleware
async def pass_on(request: Any, handler: Any) -> Any:
    return await handler(request)


async def setup(ctx: Any) -> Any:
    runner = web.AppRunner(web.Application(middlewares=[pass_on]))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return runner, aiohttp.ClientSession(), "http://127.0.0.1:%d/absent" % runner.addresses[0][1]


async def step(state: Any) -> None:
    _, session, url = state
    async with session.get(url) as response:
        await response.read()
        assert response.status == 404


async def teardown(state: Any) -> None:
    runner, session, _ = state
    await session.close()
    await runner.cleanup()
