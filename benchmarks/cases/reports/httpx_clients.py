# encode/httpx issue 978: many clients at once, and then a wait for Enter with the memory still high
import asyncio
import gc
import httpx


async def hold_a_client():
    async with httpx.AsyncClient(verify=False):
        await asyncio.sleep(0.1)


async def main(count):
    tasks = []
    for _ in range(count):
        tasks.append(hold_a_client())
    await asyncio.gather(*tasks)


asyncio.run(main(200))
gc.collect()
input("gc.collect() does not help")
