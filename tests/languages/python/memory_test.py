"""Memory stays flat."""

import asyncio
import resource
from pathlib import Path

from cases import PATIENCE, Case

ROUNDS, EACH = 10, 100_000


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


class Memory(Case):
    def test_a_million_loads_and_evictions(self):
        cache, sizes = self.cache(max_entries=1000), []

        def load(key):
            if key % 50 == 0:
                raise LookupError(key)
            return bytes(1000)

        async def one_round(first):
            for key in range(first, first + EACH, 4):
                try:
                    cache.get(key, load)
                except LookupError:
                    pass
                await cache.aget(key + 1, lambda key: asyncio.sleep(0, load(key)))
                cache.get_many([key + 2, key + 3], lambda keys: dict.fromkeys(keys, bytes(1000)))
                if key % 40 == 0:
                    cache.invalidate(key + 1)
            self.assertTrue(cache.invalidate(0).wait(PATIENCE).settled)

        for number in range(ROUNDS):
            asyncio.run(one_round(number * EACH))
            sizes.append(resident())
        print("resident MiB:", [round(size / 2**20, 1) for size in sizes])
        self.assertGreater(cache.stats().evictions, 0.95 * ROUNDS * EACH)
        # Five bytes left by each load would exceed this.
        self.assertLess(sizes[-1] - sizes[1], 4_000_000)
