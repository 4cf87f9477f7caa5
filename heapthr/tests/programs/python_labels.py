"""Tasks that take turns under labels of their own. Each allocates its own size."""

import asyncio
import os
import threading

import heapthr

kept = []
shared = heapthr.label("shared")


async def serve(tenant, size):
    with heapthr.label(tenant):
        for _ in range(3):
            await asyncio.sleep(0)
            kept.append(bytearray(size))
        with shared:
            await asyncio.sleep(0)
            kept.append(bytearray(50_000))
        kept.append(bytearray(size))
    await asyncio.sleep(0)
    kept.append(bytearray(70_000))


async def main():
    await asyncio.gather(serve("acme", 100_000), serve("globex", 200_000))


asyncio.run(main())
with heapthr.label("starter"):
    thread = threading.Thread(target=lambda: kept.append(bytearray(80_000)))
    thread.start()
    thread.join()
os._exit(0)
