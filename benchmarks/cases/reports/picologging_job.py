# microsoft/picologging issue 155: a job that runs again and again logs a line for each of its rows. On its own that leaks nothing
import asyncio
import sys
import picologging

picologging.basicConfig(level=picologging.INFO, stream=sys.stdout)
logger = picologging.getLogger("jobs")


async def save(rows):
    for row in rows:
        logger.info("saved %s", row)


async def main():
    while True:
        await save([{"id": n} for n in range(20)])
        await asyncio.sleep(0.001)


asyncio.run(main())
