"""Keys, values, options, decorators and lifetimes."""

import enum
import gc
import inspect
import pickle
import threading
import uuid
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import wipecast
from cases import PATIENCE, Case, broker, eventually, in_thread, unreachable


class Thing:
    pass


class Keys(Case):
    def test_an_integer_a_uuid_and_an_enum_are_their_text(self):
        class Size(str, enum.Enum):
            LARGE = "l"

        cache = self.cache()
        identity = uuid.uuid4()
        for key, text in [(7, "7"), (-2**70, str(-2**70)), (identity, str(identity)), (Size.LARGE, "l"),
                          (enum.IntEnum("Rank", "FIRST").FIRST, "1")]:
            self.assertIs(cache.get(key, lambda given: given), key)
            self.assertIs(cache.get(key, unreachable), key)
            self.assertIs(cache.get(text, unreachable), key)
            cache.invalidate(text)
            self.assertIsNone(cache.peek(key))

    def test_any_other_key_is_refused_even_if_it_equals_one_that_is_cached(self):
        cache = self.cache()
        cache.get(1, str)
        self.assertRaises(TypeError, cache.peek, True)
        for call in (lambda key: cache.get(key, str), lambda key: cache.get_many([key], dict), cache.invalidate):
            for key in (True, 1.0, None, b"1", (1,), [1]):
                with self.assertRaisesRegex(TypeError, type(key).__name__) as raised:
                    call(key)
                self.assertEqual(raised.exception.code, "invalid_input")
            for key, code in [("\ud800", "invalid_input"), ("a\0", "invalid_input"), ("k" * 8193, "over_limit")]:
                with self.assertRaises(wipecast.InvalidInput) as raised:
                    call(key)
                self.assertEqual(pickle.loads(pickle.dumps(raised.exception)).code, code)


class Reads(Case):
    def test_none_is_cached_and_peek_can_tell_it_from_nothing(self):
        cache = self.cache()
        self.assertIsNone(cache.get("a", lambda _: None))
        self.assertIsNone(cache.get(loader=unreachable, key="a"))
        self.assertEqual((cache.peek("a", 0), cache.peek("b", 0)), (None, 0))
        self.assertEqual(cache.get_many(["a"], unreachable), {"a": None})
        self.assertRaises(TypeError, cache.get, "a")
        self.assertRaises(TypeError, cache.get, "a", key="a")

    def test_a_batch_loader_gets_the_callers_keys_and_is_matched_by_text(self):
        cache, asked = self.cache(), []
        cache.get(1, lambda _: "one")
        found = cache.get_many(iter([3, 1, "2", "3", 4]), lambda keys: asked.append(keys) or {"3": "three", 2: "two"})
        self.assertEqual(asked, [[3, "2", 4]])
        self.assertEqual(list(found.items()), [(3, "three"), (1, "one"), ("2", "two"), ("3", "three")])
        self.assertEqual(cache.get_many([], unreachable), {})

    def test_a_value_that_can_be_read_only_once_is_refused(self):
        cache = self.cache()
        for rows in ((row for row in "ab"), map(str, "ab"), filter(None, "ab"), zip("ab")):
            self.assertRaisesRegex(wipecast.InvalidType, "only once", cache.get, 1, lambda _: rows)
            self.assertRaisesRegex(wipecast.InvalidType, "only once", cache.get_many, [1, 2], lambda _: {1: 1, 2: rows})
        self.assertEqual(cache.stats().entries, 0)

    def test_two_lambdas_do_not_share_a_cache(self):
        cache = self.cache()
        for _ in range(2):
            self.assertEqual(cache.cached(lambda _: "price")(1), "price")
        self.assertRaisesRegex(wipecast.UsageError, "another Cache", cache.cached, lambda _: "name")

    def test_brokers_may_be_a_list_and_a_wrong_list_is_named(self):
        with wipecast.Broadcaster([broker().address]) as node:
            cache = self.cache(node)
            self.assertRaisesRegex(wipecast.InvalidType, "depends_on.*Cache", self.cache, node, depends_on=[cache])
            self.assertRaisesRegex(wipecast.InvalidType, "sync.*list", node.sync, [self.entity])
            self.assertRaisesRegex(wipecast.InvalidType, "keys must be a list", cache.get_many, 7, unreachable)

    def test_a_batch_that_is_not_what_was_asked_stores_nothing(self):
        cache = self.cache()
        self.assertRaisesRegex(TypeError, "dict", cache.get_many, [1], lambda _: ["one"])
        self.assertRaisesRegex(wipecast.UsageError, "'7'", cache.get_many, [1, "007"], lambda _: {1: "a", 7: "b"})
        self.assertRaisesRegex(TypeError, "list", cache.get_many, "abc", unreachable)
        self.assertEqual(cache.stats().entries, 0)

    def test_a_blocking_read_refuses_an_async_loader(self):
        async def load(_):
            return 1

        cache = self.cache()
        self.assertRaisesRegex(TypeError, "aget", cache.get, "a", load)
        self.assertEqual(cache.stats().entries, 0)

    def test_an_interrupted_loader_keeps_its_interrupt_to_itself(self):
        cache, release = self.cache(), threading.Event()

        def interrupted(_):
            release.wait(PATIENCE)
            raise KeyboardInterrupt

        first = in_thread(cache.get, "a", interrupted)
        eventually(lambda: cache.stats().misses == 1)
        second = in_thread(cache.get, "a", lambda _: "own")
        eventually(lambda: cache.stats().misses == 2)
        release.set()
        self.assertIsInstance(first.exception(PATIENCE), KeyboardInterrupt)
        self.assertEqual(second.result(PATIENCE), "own")

    def test_a_load_is_passed_to_a_pool_and_to_one_key_of_a_batch(self):
        node = self.node()
        inner, outer = self.cache(node, "inner"), self.cache(node, depends_on=["inner"])
        inner.get("a", str)

        def read(load, key):
            self.assertRaises(wipecast.UsageError, wipecast.current_load)
            with load.of(key).as_current():
                return inner.get(key, str)

        def load_all(keys):
            with ThreadPoolExecutor() as pool:
                return {key: pool.submit(read, wipecast.current_load(), key).result() for key in keys}

        outer.get_many(["a", "b"], load_all)
        inner.invalidate("a")
        self.assertEqual((outer.peek("a"), outer.peek("b")), (None, "b"))

    def test_values_that_cannot_be_compared_fail_no_verified_read(self):
        cache = self.cache()
        cache.get("a", str)
        cache.verify(1, lambda cached, loaded: 1 / 0)
        with self.assertLogs("wipecast", "WARNING") as logs:
            self.assertEqual(cache.get("a", str.upper), "A")
        self.assertEqual((logs.records[0].code, cache.stats().verified), ("usage", 0))

    def test_options_are_checked_and_a_short_ttl_is_not_none(self):
        node = self.node()
        for options in ({"ttl": -1}, {"ttl": "5"}, {"ttl": float("nan")}, {"max_entries": 1.5}, {"max_entries": "9"},
                        {"max_bytes": [1]}, {"depends_on": "user"}):
            with self.assertRaisesRegex(wipecast.InvalidInput, next(iter(options))):
                wipecast.Cache(node, self.entity, **options)
        self.assertRaisesRegex(wipecast.InvalidInput, "upsert", node.announce, self.entity, "upsert", 1)
        self.assertRaisesRegex(wipecast.InvalidInput, "nowhere", wipecast.Broadcaster, "nowhere")
        cache = self.cache(node, ttl=timedelta(microseconds=1))
        cache.get("a", str)
        eventually(lambda: cache.peek("a") is None)


class Decorator(Case):
    def test_it_looks_and_is_called_like_the_function(self):
        cache, loads = self.cache(), []

        @cache.cached
        def product(id):
            """A product."""
            loads.append(id)
            return [id]

        self.assertIs(product(7), product(id="7"))
        self.assertEqual((loads, cache.peek(7)), ([7], [7]))
        self.assertEqual((product.__name__, product.__doc__, str(inspect.signature(product))),
                         ("product", "A product.", "(id)"))
        self.assertRaises(TypeError, product)
        self.assertRaises(TypeError, product, 7, 8)

    def test_it_refuses_what_would_return_anothers_value(self):
        def price(id): pass
        def name(id): pass
        def translated(id, language="en"): pass

        cache = self.cache()
        self.assertRaisesRegex(TypeError, "language", cache.cached, translated)
        cache.cached(price)
        self.assertRaisesRegex(wipecast.UsageError, "price", cache.cached, name)


class Lifetime(Case):
    def test_a_value_goes_when_another_node_evicts_it_and_nobody_reads(self):
        cache = self.cache()
        value = weakref.ref(cache.get("a", lambda _: Thing()))
        self.assertIsNotNone(value())
        self.node().announce(self.entity, "drop", "a")
        eventually(lambda: value() is None)

    def test_a_cache_keeps_its_node_and_both_go_with_their_threads_though_values_refer_to_them(self):
        def threads():
            gc.collect()
            return {thread for thread in threading.enumerate() if thread.name.startswith("wipecast")}

        before = threads()
        owner = Thing()
        owner.cache = self.cache(wipecast.Broadcaster(broker().address, on_freshness=lambda _, its=owner: None))
        owner.cache.get("a", lambda _, its=owner: its)
        self.assertTrue(threads() - before)
        self.assertTrue(owner.cache.invalidate("b").wait(PATIENCE).settled)
        owner = weakref.ref(owner)
        eventually(lambda: not threads() - before and owner() is None)

    def test_closing_ends_the_threads_and_every_wait(self):
        before = set(threading.enumerate())
        node = wipecast.Broadcaster(f"ipc://@{uuid.uuid4()}")
        ticket, receipts = node.announce(self.entity, "update", 1), []
        ticket.on_done(receipts.append)
        waits = [in_thread(ticket.wait), in_thread(ticket.wait_accepted), in_thread(node.wait_fresh)]
        self.assertEqual((ticket.wait(0.01).state, ticket.wait_accepted(0.01).code), ("queued", "no_answer"))
        self.assertEqual((node.close(0), node.close()), (1, 1))
        self.assertEqual(receipts[0].state, "closed")
        self.assertEqual([wait.result(PATIENCE) for wait in waits], [receipts[0], receipts[0], False])
        eventually(lambda: set(threading.enumerate()) <= before)

    def test_a_closed_cache_always_loads(self):
        cache = self.cache()
        cache.get("a", str)
        cache.close()
        self.assertEqual((cache.get("a", str.upper), cache.peek("a"), cache.fresh()), ("A", None, False))
