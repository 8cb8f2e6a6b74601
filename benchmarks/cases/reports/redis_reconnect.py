# redis/redis-py issue 2741: an asyncio client for each request, with hiredis. A stand-in server answers OK to all
import asyncio
from redis.asyncio import Redis


async def answer(reader, writer):
    while await reader.read(1000):
        writer.write(b"+OK\r\n")
    writer.close()


async def main():
    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    url = "redis://127.0.0.1:%d" % server.sockets[0].getsockname()[1]
    while True:
        redis = Redis.from_url(url)
        await redis.set("foo", "bar")
        await redis.close()


if __name__ == "__main__":
    asyncio.run(main())
