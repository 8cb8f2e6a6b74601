# /// script
# [tool.leakmatrix]
# operation = "cookies looked up for a new path"
# upstream = ["https://github.com/aio-libs/aiohttp/issues/11052"]
# devices = ["cpu"]
# applies-to = ["aiohttp"]
# ///
"""Asks a cookie jar that holds one cookie what to send to a new path, as each client request does."""

import itertools
from typing import Any

from aiohttp import CookieJar
from yarl import URL


async def setup(ctx: Any) -> Any:
    jar = CookieJar()
    jar.update_cookies({"session": "1"}, URL("http://example.org/"))
    return jar, itertools.count()


def step(state: Any) -> None:
    jar, counter = state
    jar.filter_cookies(URL("http://example.org/items/%012d" % next(counter)))
