"""asyncio, with one loop and with several."""

import asyncio
import gc
import inspect
import threading

import wipecast
from cases import PATIENCE, Case, broker, eventually, in_thread, unreachable


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, PATIENCE))


class Async(Case):
    def test_loops_share_a_threads_load_and_its_very_exception(self):
        cache, release, error = self.cache(), threading.Event(), StopAsyncIteration()

        def load(_):
            release.wait(PATIENCE)
            raise error

        reads = [in_thread(cache.get, "a", load)]
        eventually(lambda: cache.stats().misses == 1)
        reads += [in_thread(run, cache.aget("a", unreachable)) for _ in range(3)]
        eventually(lambda: cache.stats().misses == 4)
        release.set()
        self.assertEqual([read.exception(PATIENCE) for read in reads], [error] * 4)

    def test_a_decorated_coroutine_function_is_one_and_loads_once(self):
        cache, loads = self.cache(), []

        @cache.cached
        async def product(id):
            loads.append(id)
            await asyncio.sleep(0)
            return len(loads)

        async def main():
            together = await asyncio.gather(*(product(7) for _ in range(50)))
            receipt = await cache.invalidate(7)
            return set(together), receipt.settled, await product(id=7)

        self.assertTrue(inspect.iscoroutinefunction(product))
        self.assertEqual(run(main()), ({1}, True, 2))

    def test_reads_in_a_loaders_tasks_and_threads_are_nested_and_others_are_not(self):
        node = self.node()
        inner, outer = self.cache(node, "inner"), self.cache(node, depends_on=["inner"])
        inner.get_many(["task", "thread", "other"], lambda keys: dict(zip(keys, keys)))

        async def load(key):
            if key == "task":
                return await asyncio.create_task(inner.aget(key, unreachable))
            return await asyncio.to_thread(inner.get, key, unreachable)

        async def main():
            await asyncio.gather(outer.aget("task", load), outer.aget("thread", load), inner.aget("other", unreachable))

        run(main())
        for key, left in [("other", 2), ("task", 1), ("thread", 0)]:
            inner.invalidate(key)
            self.assertEqual(outer.stats().entries, left)

    def test_a_load_whose_loop_was_closed_under_it_is_abandoned_with_its_task(self):
        cache, loop = self.cache(), asyncio.new_event_loop()
        loop.set_exception_handler(lambda *_: None)
        loop.create_task(cache.aget("a", lambda _: loop.create_future()))
        loop.run_until_complete(asyncio.sleep(0))
        waiting = in_thread(run, cache.aget("a", lambda _: asyncio.sleep(0, "own")))
        eventually(lambda: cache.stats().misses == 2)
        loop.close()
        gc.collect()
        self.assertEqual(waiting.result(PATIENCE), "own")

    def test_a_node_is_awaited_and_closed(self):
        async def main():
            async with wipecast.Broadcaster(broker().address) as node:
                cache = wipecast.Cache(node, self.entity, wait=False)
                states = [await node.await_fresh(), cache.fresh()]
            return states + [await node.await_fresh(), (await cache.invalidate(1)).state]

        self.assertEqual(run(main()), [True, True, False, "closed"])
