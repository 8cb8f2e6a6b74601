# truth: bounded  rate: 0
"""Each entry is removed by an asyncio timer of 50 s."""

import asyncio
import itertools

sessions, keys = {}, itertools.count()


async def step(state):
    key = next(keys)
    sessions[key] = bytes(200)
    asyncio.get_running_loop().call_later(50, sessions.pop, key)
