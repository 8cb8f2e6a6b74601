# python-websockets/websockets issue 596: clients come and go, and the server keeps a set of those that are there
import asyncio
import gc
import websockets

CLIENTS = set()


async def handler(socket, path):
    CLIENTS.add(socket)
    try:
        async for message in socket:
            await socket.send(message)
    finally:
        CLIENTS.remove(socket)


async def main():
    server = await websockets.serve(handler, "127.0.0.1", 0)
    for attempt in range(10):
        async with websockets.connect("ws://127.0.0.1:%d" % server.sockets[0].getsockname()[1]) as client:
            await client.send("hello")
            await client.recv()
        gc.collect()


asyncio.get_event_loop().run_until_complete(main())
