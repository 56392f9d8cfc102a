"""One list of scenarios for every language. $AGENT names the program that acts them out; see agent.py."""

import json

from agent import PROGRAM, Agent
from group import get
from harness import Broker, Case, eventually, reserve_port

WAYS = ["get", "aget"]
BATCH_WAYS = ["get_many", "aget_many"]
IS_CPP = PROGRAM.endswith("_cpp")


class Scenario(Case):
    """The scenarios of a class share a broker, and each cache has an entity of its own."""
    lease = "3s"

    @classmethod
    def setUpClass(cls):
        cls.shared = Case()
        cls.addClassCleanup(cls.shared.doCleanups)
        config = cls.shared.folder() / "broker.toml"
        config.write_text('[[guard]]\nsource = "dead"\nentities = ["guarded"]\nmax-lag = "200ms"\n')
        cls.broker = Broker(cls.shared, "--config", config, lease=cls.lease)
        cls.agent = Agent(cls.shared, cls.broker.address)

    def cache(self, agent=None, **options):
        return (agent or self.agent).cache("entity-" + self.agent.new_name(), **options)

    def each(self, ways, scenario, **options):
        for way in ways:
            with self.subTest(way=way):
                scenario(self.cache(**options), way)

    def settle(self, *words):
        done = self.broker.cli(*words, "--json")
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def change(self, cache, key):
        return self.settle("announce", cache.entity, "update", key)


def in_each(ways, **options):
    """Runs a scenario once for each way to read, with a new cache."""
    def decorate(scenario):
        return lambda self: self.each(ways, lambda cache, way: scenario(self, cache, way), **options)
    return decorate


class Races(Scenario):
    @in_each(WAYS + BATCH_WAYS)
    def test_a_value_is_served_until_its_key_changes(self, cache, way):
        cache.start(way, "tea").loads("tea").returns("old")
        cache.start(way, "tea").gives("old")
        self.change(cache, "coffee")
        self.assertEqual(cache.peek("tea"), "old")
        self.change(cache, "tea")
        self.assertEqual(cache.peek("tea"), "")
        cache.start(way, "tea").loads("tea").returns("new")
        stats = cache.stats()
        self.assertEqual([stats[name] for name in ("hits", "misses", "evictions", "entries")], [1, 2, 1, 1])

    @in_each(WAYS)
    def test_a_write_that_overtakes_a_load_keeps_its_value_out(self, cache, way):
        slow = cache.start(way, "tea").loads("tea")
        self.change(cache, "tea")
        slow.returns("old")
        cache.start(way, "tea").loads("tea").returns("new")

    @in_each(WAYS)
    def test_a_caller_that_comes_after_the_write_does_not_share_the_older_load(self, cache, way):
        slow = cache.start(way, "tea").loads("tea")
        self.change(cache, "tea")
        cache.start(way, "tea").loads("tea").returns("new")
        slow.returns("old")
        cache.start(way, "tea").gives("new")

    @in_each(WAYS)
    def test_a_reset_overtakes_a_load_and_empties_the_cache(self, cache, way):
        cache.fill("coffee", "old")
        slow = cache.start(way, "tea").loads("tea")
        self.settle("reset", cache.entity)
        slow.returns("old")
        self.assertEqual([cache.peek("tea"), cache.peek("coffee")], ["", ""])

    @in_each(WAYS)
    def test_callers_share_one_load(self, cache, way):
        first = cache.start(way, "tea").loads("tea")
        others = [cache.join(way, "tea"), cache.join("aget", "tea"), cache.join("aget_many", "tea")]
        first.returns("one")
        for other in others:
            other.gives("one")

    @in_each(WAYS + BATCH_WAYS)
    def test_a_loaders_exception_reaches_all_who_share_it_and_is_not_cached(self, cache, way):
        first = cache.start(way, "tea").loads("tea")
        second = cache.join(way, "tea")
        first.tell("throw", "the database is down").expect("error", "the database is down")
        second.expect("error", "the database is down")
        cache.start(way, "tea").loads("tea").returns("up")

    @in_each(["aget", "aget_many"])
    def test_a_waiter_takes_over_a_cancelled_load(self, cache, way):
        first = cache.start(way, "tea").loads("tea")
        second = cache.join(way, "tea")
        first.tell("cancel").expect("cancelled")
        second.loads("tea").returns("second")
        first.tell("return", "too late")
        cache.start(way, "tea").gives("second")

    @in_each(["aget", "aget_many"])
    def test_a_cancelled_waiter_leaves_the_load_alone(self, cache, way):
        first = cache.start(way, "tea").loads("tea")
        cache.join(way, "tea").tell("cancel").expect("cancelled")
        first.returns("one")
        cache.start(way, "tea").gives("one")

    @in_each(["aget"], max_loads=1)
    def test_a_load_waits_for_a_place_which_a_cancelled_one_gives_up(self, cache, way):
        first = cache.start(way, "tea").loads("tea")
        second = cache.join(way, "coffee")
        self.assertTrue(second.is_silent())
        first.tell("cancel").expect("cancelled")
        second.loads("coffee").returns("two")

    @in_each(["aget"], ttl_ms=100)
    def test_an_entry_expires_and_a_load_that_never_ends_is_not_joined_for_ever(self, cache, way):
        cache.start(way, "tea").loads("tea").returns("old")
        eventually(lambda: cache.read("tea", "new")[0] == "new", "the ttl to pass")
        cache.start(way, "stuck").loads("stuck")
        eventually(lambda: not cache.join(way, "stuck").is_silent(), "a caller that loads for itself")

    @in_each(BATCH_WAYS)
    def test_a_batch_loads_what_is_missing_and_stores_what_no_write_overtook(self, cache, way):
        cache.fill("held", "h")
        batch = cache.start(way, "a", "held", "b", "a", "absent").loads("a", "b", "absent")
        self.change(cache, "b")
        batch.tell("return", "1", "2", "").gives("1", "h", "2", "1", "")
        self.assertEqual([cache.peek(key) for key in ("a", "b", "absent")], ["1", "", ""])

    @in_each(BATCH_WAYS)
    def test_a_batch_runs_its_own_loads_before_it_waits_for_anothers(self, cache, way):
        other = cache.start(way, "a").loads("a")
        batch = cache.start(way, "a", "b").loads("b").tell("return", "2")
        eventually(lambda: cache.peek("b") == "2", "the batch's own load")
        other.returns("1")
        batch.gives("1", "2")

    @in_each(WAYS + BATCH_WAYS, depends_on="supplier")
    def test_a_dependency_evicts_even_if_it_is_named_after_it_changed(self, cache, way):
        cache.start(way, "tea").loads("tea").tell("depend", "supplier", "s1").returns("old")
        self.assertEqual(cache.peek("tea"), "old")
        slow = cache.start(way, "coffee").loads("coffee")
        self.settle("announce", "supplier", "update", "s1")
        slow.tell("depend", "supplier", "s1").returns("old")
        self.assertEqual([cache.peek("tea"), cache.peek("coffee")], ["", ""])

    @in_each(WAYS)
    def test_naming_an_entity_that_the_cache_does_not_hear_is_an_error(self, cache, way):
        cache.start(way, "tea").loads("tea").tell("depend", "unheard", "s1").expect("error", "code:usage")

    @in_each(WAYS + BATCH_WAYS)
    def test_a_nested_read_becomes_a_dependency_whether_it_loads_or_hits(self, users, way):
        pages = self.cache(depends_on=users.entity)
        first = pages.start(way, "home").loads("home")
        first.nest(users, "ann").loads("ann").returns("Ann")
        first.returns("Ann's home")
        second = pages.start(way, "list").loads("list")
        second.nest(users, "ann").gives("Ann")
        second.returns("Ann's list")
        self.assertEqual([pages.peek("home"), pages.peek("list")], ["Ann's home", "Ann's list"])
        self.change(users, "ann")
        self.assertEqual([pages.peek("home"), pages.peek("list")], ["", ""])

    @in_each(WAYS)
    def test_a_read_beside_a_load_is_not_nested_in_it(self, users, way):
        pages = self.cache(depends_on=users.entity)
        page = pages.start(way, "home").loads("home")
        users.start(way, "ann").loads("ann").returns("Ann")
        page.returns("nobody's home")
        self.change(users, "ann")
        self.assertEqual(pages.peek("home"), "nobody's home")

    @in_each(WAYS)
    def test_a_reason_not_to_store_passes_to_the_outer_load(self, users, way):
        pages = self.cache(depends_on=users.entity)
        page = pages.start(way, "home").loads("home")
        page.nest(users, "ann").loads("ann").tell("dont_store").returns("uncommitted")
        page.returns("uncommitted home")
        self.assertEqual([users.peek("ann"), pages.peek("home")], ["", ""])

    @in_each(WAYS)
    def test_an_outer_cache_that_does_not_hear_the_inner_one_says_so_and_stores_nothing(self, users, way):
        pages = self.cache()
        page = pages.start(way, "home").loads("home")
        page.nest(users, "ann").loads("ann").returns("Ann")
        page.returns("Ann's home")
        self.agent.await_diagnostic("usage")
        # Released C++ programs count on its being stored.
        self.assertEqual(pages.peek("home"), "Ann's home" if IS_CPP else "")

    @in_each(WAYS)
    def test_a_loader_that_asks_for_its_own_key_gets_an_error(self, cache, way):
        cache.start(way, "tea").loads("tea").nest(cache, "tea").expect("error", "code:usage")

    @in_each(WAYS, max_bytes=10_000)
    def test_the_byte_budget_holds(self, cache, way):
        for number in range(8):
            cache.start(way, number).loads(number).tell("bytes", 3000).returns("big")
        cache.start(way, "huge").loads("huge").tell("bytes", 20_000).returns("huge")
        self.assertEqual(cache.peek("huge"), "")
        self.assertEqual(cache.stats()["entries"], 3)
        self.assertEqual(sum(cache.peek(number) == "big" for number in range(8)), 3)

    @in_each(WAYS)
    def test_its_own_invalidation_is_seen_at_once_and_settles(self, cache, way):
        cache.fill("tea", "old")
        slow = cache.start(way, "coffee").loads("coffee")
        cache.start("invalidate", "tea").expect("receipt", "settled", 1, 0, "none")
        cache.start("invalidate", "coffee").expect("receipt", "settled", 1, 0, "none")
        slow.returns("old")
        self.assertEqual([cache.peek("tea"), cache.peek("coffee")], ["", ""])

    @in_each(WAYS + BATCH_WAYS)
    def test_keys_are_the_same_text_in_every_language(self, cache, way):
        for key in "🍵", "销售/2024", "caf\u00e9", "cafe\u0301", "__proto__", "007", "x" * 8192:
            cache.start(way, key).loads(key).returns("old " + key[:9])
            cache.start(way, key).gives("old " + key[:9])
            self.change(cache, key)
            self.assertEqual(cache.peek(key), "")

    def test_keys_that_it_announces_and_hears_are_the_same_text_too(self):
        cache = self.cache()
        other = self.broker.listener("other", cache.entity)
        listener = self.agent.start("listen", cache.entity, 0).expect("ready")
        cache.start("invalidate", "🍵 销售").expect("receipt", "settled", 2, 0, "none")
        self.assertEqual([event["key"] for event in other.json_lines("event")], ["🍵 销售"])
        self.assertIn(["event", "update", "🍵 销售"], iter(listener.answer, None))

    @in_each(WAYS + BATCH_WAYS + ["invalidate"])
    def test_a_bad_key_is_refused_with_its_code(self, cache, way):
        cache.start(way, "x" * 8193).expect("error", "code:over_limit")
        cache.start(way, "a\0b").expect("error", "code:invalid_input")

    def test_a_bad_option_is_refused_with_its_code(self):
        self.agent.start("cache", "entity", "max_bytes=10").expect("error", "code:invalid_input")


class Listeners(Scenario):
    def listen(self, failures):
        self.entity = "entity-" + self.agent.new_name()
        listener = self.agent.start("listen", self.entity, failures)
        # One that registers without waiting begins with a reset.
        self.assertIn(["ready"], iter(listener.answer, None))
        return listener

    def test_a_listener_that_fails_once_is_called_again_before_the_receipt_settles(self):
        listener = self.listen(1)
        receipt = self.settle("announce", self.entity, "drop", "tea")
        listener.expect("event", "drop", "tea").expect("event", "drop", "tea")
        self.assertEqual((receipt["applied"], receipt["stragglers"]), (1, []))
        self.assertTrue(listener.is_silent())

    def test_a_listener_that_always_fails_is_reset(self):
        listener = self.listen(1000)
        receipt = self.settle("announce", self.entity, "create", "tea")
        self.assertEqual((receipt["applied"], [each["node"] for each in receipt["stragglers"]]), (0, ["agent"]))
        listener.expect("event", "create", "tea")
        self.assertIn(["reset"], iter(listener.answer, None))

    def test_sync_is_refused_without_a_guard_and_fenced_without_a_source(self):
        self.agent.start("sync", "unguarded").expect("receipt", "refused", 0, 0, "unguarded")
        answer = self.agent.start("sync", "guarded").answer()
        self.assertEqual((answer[1], answer[-1]), ("settled", "source_lagging"))


class Trouble(Scenario):
    lease = "1s"

    def test_a_blocked_host_delays_no_receipt_and_its_next_read_is_new(self):
        agent = Agent(self, self.broker.address)
        cache = self.cache(agent)
        cache.fill("tea", "old")
        blocked = agent.start("block", 3000).expect("blocking")
        read = cache.start("get", "tea")
        receipts = []
        while blocked.is_silent():
            receipts.append(self.change(cache, "tea"))
        self.assertGreater(len(receipts), 3)
        self.assertEqual({(each["applied"], len(each["stragglers"])) for each in receipts}, {(1, 0)})
        read.loads("tea").returns("new")

    def test_after_a_freeze_no_read_is_old(self):
        agent = Agent(self, self.broker.address)
        cache = self.cache(agent)
        cache.fill("tea", "old")
        agent.freeze()
        self.assertEqual([each["outcome"] for each in self.change(cache, "tea")["stragglers"]], ["fenced"])
        reads = [cache.start(way, "tea").tell("return", "new") for way in 5 * (["peek"] + WAYS + BATCH_WAYS)]
        agent.thaw()
        for read in reads:
            self.assertNotEqual(next(answer for answer in iter(read.answer, None) if answer[0] == "value")[1], "old")
        cache.fill("tea", "new")

    def test_verifying_finds_a_write_that_nobody_announced(self):
        cache = self.cache(verify=1)
        eventually(lambda: cache.read("same", "1") and cache.read("tea", "old") and cache.stats()["entries"] == 2,
                   "both to be stored")
        self.assertEqual([cache.read("same", "1"), cache.read("tea", "new")], [("1", False), ("new", False)])
        self.agent.await_diagnostic("unannounced_write")
        self.assertEqual((cache.stats()["unannounced"], cache.peek("tea")), (1, ""))
        counters = f'unannounced_writes_total{{entity="{cache.entity}"}} 1'
        eventually(lambda: counters in get(self.broker.url + "/metrics"), "the broker to have the cache's counters")

    def test_closing_with_loads_under_way_ends_every_read_and_stores_nothing(self):
        agent = Agent(self, self.broker.address, "closing")
        cache = self.cache(agent)
        cache.fill("held", "old")
        loads = [cache.start(way, way).loads(way) for way in WAYS + BATCH_WAYS]
        waiters = [cache.join(way, way) for way in WAYS + BATCH_WAYS]
        agent.start("close").expect("closed")
        for load in loads:
            load.returns("late")
        for waiter in waiters:
            self.assertIn(["value", "late"], iter(waiter.tell("return", "late").answer, None))
        self.assertEqual([cache.read("held", "new"), cache.read("held", "newer")], [("new", False), ("newer", False)])
        cache.start("invalidate", "held").expect("receipt", "closed", 0, 0, "closed")
        agent.exit()

    def test_an_exit_without_closing_sends_what_was_announced_and_says_goodbye(self):
        agent = Agent(self, self.broker.address, "leaving")
        cache = self.cache(agent)
        other = self.broker.listener("other", cache.entity)
        agent.start("listen", cache.entity, 0)
        for way in WAYS:
            cache.start(way, way).loads(way)
        for number in range(200):
            cache.start("invalidate", number)
        agent.exit()
        eventually(lambda: len(other.json_lines("event")) == 200, "every announcement")

        def status():
            return json.loads(self.broker.cli("status", "--json").stdout)
        eventually(lambda: "leaving" not in [node["name"] for node in status()["nodes"]], "the node to leave")
        self.assertNotIn("leaving", [node["name"] for node in status()["lost"]])

    def test_it_bypasses_while_no_broker_serves_and_goes_on_with_the_next_of_its_list(self):
        first = Broker(self)
        second = f"tcp://127.0.0.1:{reserve_port(self)}"
        cache = self.cache(Agent(self, f"{first.address},{second}"))
        cache.fill("tea", "old")
        first.stop()
        eventually(lambda: cache.read("tea", "new") == ("new", False), "the lease to end")
        self.assertEqual(cache.read("tea", "newer"), ("newer", False))
        Broker(self, listen=second)
        cache.fill("tea", "newest")

    def test_a_node_with_a_key_may_do_what_its_role_allows(self):
        keys = self.folder()
        entries = [self.broker.cli("keygen", keys / name, "--role", "listen").stdout for name in ("broker", "node")]
        (keys / "allow.toml").write_text(entries[1])
        broker = Broker(self, "--key-file", keys / "broker.key", "--allow", keys / "allow.toml")
        cache = self.cache(Agent(self, broker.address, WIPECAST_AGENT_KEYS=f"{keys}/node.key:{keys}/broker.pub"))
        cache.fill("tea", "old")
        cache.start("invalidate", "tea").expect("receipt", "refused", 0, 0, "forbidden")
