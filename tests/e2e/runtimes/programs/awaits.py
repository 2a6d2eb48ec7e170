"""Tasks that sleep and work in known amounts. It prints how long each sleep took."""
import asyncio
import json
import sys
import time
import types

took = {}


def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))


async def slow_fetch():
    await asyncio.sleep(0.4)


async def pages():
    yield await slow_fetch()


@types.coroutine
def old_style(awaitable):
    yield from awaitable.__await__()


class Client:
    async def download(self):
        async for _ in pages():
            pass


async def plugin(seconds):
    for _ in range(4):
        work(seconds / 4)
        await asyncio.sleep(0.001)


async def unnamed():
    await plugin(0.2)


async def limited():
    await asyncio.wait_for(asyncio.gather(asyncio.sleep(0.3)), 60)


async def timed(name, awaitable):
    start = time.monotonic()
    await awaitable
    took[name] = time.monotonic() - start


async def main():
    if "python" in sys.argv:
        asyncio.get_running_loop().set_task_factory(
            lambda loop, coroutine, **more: asyncio.tasks._PyTask(coroutine, loop=loop, **more))
    await timed("slow_fetch", old_style(Client().download()))
    await timed("limited", limited())
    await asyncio.gather(asyncio.create_task(plugin(0.2), name="heavy-1"),
                         asyncio.create_task(plugin(0.2), name="heavy-2"), unnamed())


asyncio.run(main())
print(json.dumps(took))
