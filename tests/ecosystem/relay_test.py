"""`wipecast relay` between a real PostgreSQL and a real broker."""

import json
import os
import random
import re
import signal
import threading
import time
import unittest
from pathlib import Path

from harness import PATIENCE, PROGRAMS, Broker, eventually
from postgres import Proxy, sql, url_of
from relay_harness import Dialogue, RelayCase, Session, announcing, share_server, updates


def setUpModule():
    share_server()


class Delivery(RelayCase):
    def test_an_update_in_psql_evicts_a_cache_in_another_process_and_a_rolled_back_one_does_not(self):
        self.relay()
        self.sql("CREATE TABLE prices (item text PRIMARY KEY, price int); INSERT INTO prices VALUES ('tea', 1),"
                 "('jam', 1); SELECT wipecast.watch('prices', 'price', 'item')")
        file = self.folder() / "prices"
        file.write_text("tea 1 jam 1")
        cache = Dialogue(self, [PROGRAMS / "coherent_cache", self.broker.address, "shop-1", file])
        self.assertEqual(cache.read(), "ready")

        def await_cached(item, price):
            eventually(lambda: cache.ask(item) == f"{item}={price} from the cache", f"{item} at {price}")
        await_cached("tea", 1)
        await_cached("jam", 1)

        # The loader now gives 2 for both, so the price in the cache tells whether it was evicted.
        file.write_text("tea 2 jam 2")
        self.sql("BEGIN; UPDATE prices SET price = 2 WHERE item = 'jam'; ROLLBACK")
        self.sql("UPDATE prices SET price = 2 WHERE item = 'tea'")
        await_cached("tea", 2)
        await_cached("jam", 1)
        self.assertEqual(self.relayed(), updates("tea", entity="price"))

    def test_none_is_missed_when_the_relay_is_killed_at_random(self):
        chance = random.Random(7)
        self.install()
        self.sql("CREATE TABLE items (id int); SELECT wipecast.watch('items', 'i', 'id')")
        committed, enough, writer = [], threading.Event(), Session(self, self.url)

        def write():
            while not enough.wait(0.002):
                key = 1000 + len(committed)
                writer.run(f"BEGIN; INSERT INTO items VALUES (-{key}); ROLLBACK; INSERT INTO items VALUES ({key})")
                committed.append(key)
        thread = threading.Thread(target=write)
        thread.start()
        try:
            for _ in range(int(os.environ.get("WIPECAST_KILL_ROUNDS", 15))):
                relay = self.relay()
                time.sleep(chance.uniform(0, 0.04))
                relay.process.kill()
                relay.process.wait()
        finally:
            enough.set()
            thread.join()
        self.relay()
        self.assertTrue(committed)
        self.assertEqual(set(self.relayed()), {("i", "create", str(key)) for key in committed})

    def test_a_transaction_that_commits_out_of_order_is_not_skipped(self):
        self.relay()
        slow = Session(self, self.url)
        slow.run("BEGIN;" + announcing("began first"))
        self.sql(announcing("began second"))
        self.assertEqual(self.relayed(), updates("began second"))
        slow.run("COMMIT")
        self.assertEqual(self.relayed(), updates("began second", "began first"))

    def test_a_misspelt_entity_earns_one_warning_with_the_nearest_name(self):
        self.broker.listener("shop-1", "price")
        relay = self.relay()
        self.sql(announcing("tea", entity="price") + announcing("tea", "jam", entity="pirce"))
        relay.await_log('nobody listens to "pirce"; did you mean "price"')
        self.sql("CREATE TABLE t (k int); SELECT wipecast.watch('t', 'Price', 'k'); INSERT INTO t VALUES (1);"
                 + announcing("rum", entity="pirce"))
        relay.await_log('nobody listens to "Price"; did you mean "price"')
        self.assertEqual(relay.log().count("nobody listens"), 2)

    def test_two_relays_share_the_work(self):
        relays = [self.relay(), self.relay()]
        keys = [str(n) for n in range(200)]
        self.sql(announcing(*keys))
        self.assertCountEqual(self.relayed(), updates(*keys))
        self.assertLess(len(self.logged()), 2 * len(keys))
        self.assertEqual([relay.stop() for relay in relays], [0, 0])

    def test_a_frozen_relay_holds_no_lock_and_its_rows_go_to_another(self):
        proxy, address = self.proxied_broker()
        proxy.swallow_all()
        frozen = self.relay_to(address)
        self.sql(announcing("held"))
        self.await_claim()
        frozen.freeze()
        self.sql("BEGIN; SET LOCAL lock_timeout = '20s'; LOCK wipecast.outbox; COMMIT")
        self.relay()
        self.assertEqual(self.relayed(), updates("held"))

    def test_a_huge_transaction_is_relayed_in_bounded_memory_and_linear_work(self):
        rows, key_bytes = 10_000, 1900
        relay = self.relay()

        def peak_memory():
            return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{relay.process.pid}/status").read_text())[1])
        before = peak_memory()
        # As on any quiet day, the statistics say that the outbox is empty.
        self.sql(announcing("first"))
        self.await_backlog(0)
        self.sql("VACUUM ANALYZE wipecast.outbox")
        self.sql(f"SELECT count(wipecast.announce('cube', 'drop', lpad(n::text, {key_bytes})))"
                 f"FROM generate_series(1, {rows}) n")
        self.await_backlog(0)
        self.assertGreaterEqual(json.loads(self.broker.cli("status", "--json").stdout)["broker"]["events"], rows)
        if not os.environ.get("SANITIZED"):  # A sanitizer holds on to what is freed.
            self.assertLess(peak_memory() - before, 32_000_000)
        relay.stop()

        def statistic(expression, view):
            return int(self.sql(f"SELECT {expression} FROM {view} WHERE relid = 'wipecast.outbox'::regclass"))
        eventually(lambda: statistic("n_tup_del", "pg_stat_user_tables") > rows, "the relay's statistics")
        self.assertLess(statistic("idx_blks_hit + idx_blks_read", "pg_statio_user_tables") / rows, 40)


class Faults(RelayCase):
    def test_a_connection_that_died_silently_is_replaced(self):
        self.install()
        proxy = Proxy(self, self.server.port)
        relay = self.relay("--timeout", "1s", url=url_of(proxy.port))
        self.sql(announcing("before"))
        self.await_backlog(0)
        proxy.swallow_open()
        self.sql(announcing("unheard"))
        self.assertEqual(self.relayed(), updates("before", "unheard"))
        self.assertRegex(relay.log(), r"no answer for 1s; trying again\n(.*\n)*.*answers again")

    def test_a_restart_of_the_database_is_ridden_out(self):
        relay = self.relay()
        self.server.stop()
        try:
            relay.await_log("refused.*trying again")
        finally:
            self.server.start()
        self.session = Session(self, self.url)
        self.sql(announcing("after"))
        self.assertEqual(self.relayed(), updates("after"))

    def test_rows_wait_for_a_broker_that_restarts_and_their_age_shows(self):
        proxy, address = self.proxied_broker()
        relay = self.relay_to(address)
        self.sql(announcing("before"))
        self.await_backlog(0)
        self.broker.stop()
        self.sql("INSERT INTO wipecast.outbox (entity, action, key, created)"
                 "VALUES ('cube', 'update', 'during', now() - interval '1 hour')")
        relay.await_log(f"events wait in the outbox: .*{address}")
        relay.await_log("the outbox holds 1 event, the oldest for 1h")
        self.assertEqual(self.sql("SELECT events, age >= '1 hour' FROM wipecast.backlog"), "1|t")
        self.broker = Broker(self)
        proxy.target_port = int(self.broker.address.rsplit(":", 1)[1])
        self.assertEqual(self.relayed(), updates("during"))
        relay.await_log("the outbox has caught up")

    def test_a_row_that_reuses_the_id_of_one_in_hand_is_not_deleted_with_it(self):
        relay = self.relay()
        self.broker.freeze()
        self.sql(announcing("lost past"))
        relay.await_log("events wait in the outbox")
        self.sql("TRUNCATE wipecast.outbox RESTART IDENTITY;" + announcing("new past"))
        self.broker.thaw()
        self.assertEqual(self.relayed(), updates("lost past", "new past"))

    def test_a_broker_that_is_connected_but_slow_is_not_called_absent(self):
        self.broker = Broker(self, lease="1m")
        relay = self.relay()
        self.sql(announcing("before"))
        self.await_backlog(0)
        self.broker.freeze()
        self.sql(announcing("k"))
        relay.await_log("events wait in the outbox")
        self.broker.thaw()
        self.assertIn(f"the broker at {self.broker.address} has yet to accept them", relay.log())

    def test_a_signal_ends_it_cleanly_and_hands_back_what_was_not_accepted(self):
        relay = self.relay()
        self.broker.stop()
        self.sql(announcing("k"))
        self.await_claim()
        relay.process.send_signal(signal.SIGINT)
        self.assertEqual(relay.process.wait(PATIENCE), 0)
        self.assertIn("leaving 1 event in the outbox", relay.log())
        self.assertEqual(self.sql("SELECT key, due FROM wipecast.outbox"), "k|-infinity")

    def test_a_row_that_the_broker_refuses_blocks_nothing_and_goes_once_it_is_allowed(self):
        keys = self.folder()
        entries = [self.broker.cli("keygen", keys / name, "--role", role).stdout
                   for name, role in [("broker", "listen"), ("admin", "admin"), ("relay", "announce")]]
        (keys / "allow.toml").write_text("".join(entries[1:]) + 'entities = ["cube"]\n')
        self.broker = Broker(self, "--key-file", keys / "broker.key", "--allow", keys / "allow.toml")
        as_admin = ["--broker-key", keys / "broker.pub", "--key-file", keys / "admin.key"]
        relay = self.relay("--broker-key", keys / "broker.pub", "--key-file", keys / "relay.key")
        self.sql("BEGIN;" + announcing("k", entity="user") + announcing("k") + "COMMIT")
        relay.await_log('cannot announce row 1 of wipecast.outbox: .*may not announce "user"')
        self.await_backlog(1, refused=1)
        self.assertEqual(set(self.logged(*as_admin)), set(updates("k")))
        (keys / "allow.toml").write_text("".join(entries[1:]))
        self.broker.process.send_signal(signal.SIGHUP)
        self.assertIn(("user", "update", "k"), self.relayed(*as_admin))

    def test_invalid_rows_inserted_by_hand_are_kept_and_block_nothing(self):
        self.use_new_database("TEMPLATE template0 ENCODING 'SQL_ASCII'")
        relay = self.relay()
        self.sql(r"""INSERT INTO wipecast.outbox (entity, action, key) VALUES
            ('', 'drop', 'k'), ('cube', E'é\x1b[2J', 'k'), ('cube', 'drop', repeat('k', 8193)),
            ('cube', 'drop', repeat('k', 1000000)), ('cube', 'drop', E'\xff'), ('cube', 'Update', 'good')""")
        self.await_backlog(5, refused=5)
        self.assertEqual(set(self.logged()), set(updates("good")))
        for cause in "entity is empty", "unknown action", "8193 bytes", "row 4 .* and 1 more: key is too long, or":
            relay.await_log(cause)
        self.assertNotIn("\x1b", relay.log())
        self.assertIn("entity is empty", self.sql("SELECT refusal FROM wipecast.outbox WHERE id = 1"))


class Installing(RelayCase):
    def assert_fails(self, code, message, *words):
        result = self.broker.cli("relay", *words)
        self.assertEqual(result.returncode, code, result.stderr)
        self.assertRegex(result.stderr, message)
        self.assertNotIn("hush", result.stderr)

    def test_without_an_outbox_it_names_the_flag(self):
        self.assert_fails(1, "has no wipecast.outbox; run relay with --install", self.url)

    def test_another_kind_of_database_is_refused_as_such(self):
        for url in "mysql://app:hush@127.0.0.1/shop", "jdbc:mysql://127.0.0.1/shop?password=hush", "sqlite:shop.db":
            self.assert_fails(2, "PostgreSQL only", url)

    def test_the_rate_of_polling_has_bounds(self):
        for duration in "0ms", "61s":
            self.assert_fails(2, "--poll.*from 1ms to 1m", self.url, "--poll", duration)

    def test_several_install_at_once(self):
        gate = Session(self, self.url)
        gate.run("BEGIN; CREATE SCHEMA wipecast")
        relays = [self.broker.start_cli("relay", self.url, "--install", "--timeout", "1m") for _ in range(3)]
        eventually(lambda: self.sql("SELECT count(*) FROM pg_locks WHERE NOT granted") == "3", "all to wait")
        gate.run("ROLLBACK")
        for relay in relays:
            relay.await_log("relaying from")
        self.sql(announcing("k"))
        self.assertEqual(self.relayed(), updates("k"))

    def test_it_makes_only_what_is_missing_and_does_not_wait_for_writers(self):
        self.install()
        self.sql("DROP VIEW wipecast.backlog; DROP FUNCTION wipecast.announce_reset;" + announcing("waiting"))
        self.assert_fails(1, "has no wipecast.backlog; run relay with --install", self.url)
        writer = Session(self, self.url)
        writer.run("BEGIN;" + announcing("open"))
        self.relay()
        writer.run("SELECT wipecast.announce_reset('cube'); COMMIT")
        self.assertEqual(self.relayed(), updates("waiting", "open") + [("cube", "reset", "")])

    def test_a_newer_format_is_refused_and_left_alone(self):
        running = self.relay()
        self.sql("CREATE OR REPLACE FUNCTION wipecast._format() RETURNS bigint LANGUAGE sql AS 'SELECT 2';"
                 "DROP VIEW wipecast.backlog")
        self.assert_fails(1, "format 2, and this relay knows only format 1", self.url, "--install")
        self.assertEqual(self.sql("SELECT to_regclass('wipecast.backlog') IS NULL"), "t")
        self.assertEqual(running.process.wait(PATIENCE), 1)
        self.assertIn("format 2", running.log())

    def test_the_documented_grants_are_needed_and_enough(self):
        self.install()
        self.sql("CREATE USER writer; CREATE USER relay; CREATE TABLE t (id int); GRANT INSERT ON t TO writer;"
                 "SELECT wipecast.watch('t', 'cube', 'id'); GRANT USAGE ON SCHEMA wipecast TO writer, relay")
        as_writer, as_relay = (url_of(self.server.port, user=user) for user in ("writer", "relay"))
        self.assert_refused(announcing("k"), "permission denied for function announce", as_writer)
        self.assert_fails(1, '"relay" lacks SELECT on wipecast.outbox', as_relay)
        self.sql("GRANT SELECT, UPDATE, DELETE ON wipecast.outbox TO relay;"
                 "REVOKE USAGE ON SCHEMA wipecast FROM writer")
        self.relay(url=as_relay)
        sql(as_writer, "INSERT INTO t VALUES (1)")
        self.sql("GRANT USAGE ON SCHEMA wipecast TO writer; GRANT EXECUTE ON FUNCTION wipecast.announce TO writer;"
                 "CREATE FUNCTION lower(text) RETURNS text LANGUAGE sql AS $$SELECT 'drop'$$")
        sql(as_writer, "SET search_path = public, pg_catalog;" + announcing("k"))
        self.sql("ALTER TABLE t OWNER TO writer; GRANT EXECUTE ON FUNCTION wipecast.announce_change TO writer")
        sql(as_writer, "SELECT wipecast.unwatch('t', 'cube'), wipecast.watch('t', 'own', 'id'); TRUNCATE t")
        self.assertEqual(self.relayed(), [("cube", "create", "1"), ("cube", "update", "k"), ("own", "reset", "")])

    def test_a_password_shows_in_no_message_and_no_process_list(self):
        secret = self.url.replace("postgres@", "postgres:hush@")
        relay = self.relay(url=secret)
        self.assertNotIn("hush", relay.log() + Path(f"/proc/{relay.process.pid}/cmdline").read_text())
        self.assert_fails(1, 'database "postgres2" does not exist', secret + "2", "--timeout", "100ms")
        self.assert_fails(2, "malformed PostgreSQL URL", secret + "?nonsense=1")
        self.assert_fails(2, "one URL", "host=127.0.0.1", "password=hush")


class Functions(RelayCase):
    def setUp(self):
        super().setUp()
        self.relay()

    def test_announce_takes_what_the_library_takes(self):
        self.sql(announcing(""))
        self.sql(r"""SELECT wipecast.announce(repeat('é', 127) || 'e', 'CREATE', repeat('é', 4096));
                     SELECT wipecast.announce(U&'a \00a0\0100', 'dRoP', E'\n''\\\x7f😀')""")
        self.assertCountEqual(self.relayed(), [("cube", "update", ""), ("é" * 127 + "e", "create", "é" * 4096),
                                               ("a \u00a0\u0100", "drop", "\n'\\\x7f😀")])

    def test_announce_refuses_what_the_library_refuses(self):
        for arguments, message in [
                ("NULL, 'drop', 'k'", "entity is NULL"), ("'e', NULL, 'k'", "action is NULL"),
                ("'e', 'drop', NULL", "key is NULL"), ("'', 'drop', 'k'", "entity is 0 bytes"),
                ("repeat('é', 128), 'drop', 'k'", "entity is 256 bytes"), (r"E'a\n', 'drop', 'k'", "control"),
                (r"E'\x7f', 'drop', 'k'", "control"), (r"U&'é\009f', 'drop', 'k'", "control"),
                ("'e', 'reset', 'k'", 'unknown action "reset"'),
                ("'e', 'drop', repeat('é', 4096) || 'k'", "key is 8193 bytes")]:
            with self.subTest(arguments):
                self.assert_refused(f"SELECT wipecast.announce({arguments})", message)
        self.assert_refused("SELECT wipecast.announce_reset('')", "entity is 0 bytes")
        self.assertEqual(self.relayed(), [])

    def test_limits_count_in_utf8_whatever_the_encoding_of_the_database(self):
        self.use_new_database("TEMPLATE template0 ENCODING 'WIN1252'")
        self.relay()
        self.assert_refused("SELECT wipecast.announce(repeat('€', 86), 'drop', '')", "entity is 258 bytes")
        self.assert_refused("SELECT wipecast.announce('e', 'drop', repeat('€', 2731))", "key is 8193 bytes")
        self.assert_refused("SELECT wipecast.announce('e', 'drop', chr(129))", "no equivalent")
        self.sql("CREATE TABLE t (é text); SELECT wipecast.watch('t', '€', 'é');"
                 "INSERT INTO t VALUES ('ü'), (chr(129))")
        self.assertEqual(self.relayed(), [("€", "create", "ü"), ("€", "reset", "")])

    def test_a_watched_table_announces_each_change_whatever_its_names(self):
        table, column = '"odd ""t""; %s"', '"Key\'s %I.$1"'
        watch = f"SELECT wipecast.watch('{table}', 'it''s \\%s', 'Key''s %I.$1');"
        self.sql(f"""CREATE TABLE {table} ({column} text, value int); {watch} {watch}
            INSERT INTO {table} VALUES ('a', 1), (NULL, 2); UPDATE {table} SET value = value;
            UPDATE {table} SET {column} = 'b' WHERE value = 1; UPDATE {table} SET {column} = '' WHERE value = 2;
            UPDATE {table} SET {column} = NULL WHERE value = 2; DELETE FROM {table}; TRUNCATE {table}""")
        self.assertEqual(self.relayed(), [("it's \\%s", action, key) for action, key in [
            ("create", "a"), ("update", "a"), ("drop", "a"), ("create", "b"), ("create", ""), ("drop", ""),
            ("drop", "b"), ("reset", "")]])
        self.assertEqual(self.sql("SELECT last_value FROM wipecast.outbox_id_seq"), "8")

    def test_a_key_of_any_type_reads_the_same_from_every_session(self):
        keys = {"bigint": ("-5", "-5"), "numeric": ("1.50", "1.50"), "date": ("2024-03-01", "2024-03-01"),
                "timestamptz": ("2024-03-01 12:00+01", "2024-03-01 11:00:00+00"), "bytea": ("ab", "\\x6162"),
                "uuid": ("A" * 32, "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"), "json": ("[1]", "[1]"),
                "int[]": ("{1, 2}", "{1,2}"), "pair": ("(,)", "(,)"), "float8": ("0.1234567", "0.1234567")}
        self.sql("CREATE TYPE pair AS (a int, b int); SET DateStyle = German; SET TimeZone = 'Asia/Tokyo';"
                 "SET bytea_output = escape; SET extra_float_digits = -12; SET session_replication_role = replica;"
                 "SET client_min_messages = error")
        for n, (kind, (typed, _)) in enumerate(keys.items()):
            self.sql(f"CREATE TABLE t{n} (k {kind}); SELECT wipecast.watch('t{n}', '{kind}', 'k');"
                     f"INSERT INTO t{n} VALUES ('{typed}')")
        self.assertCountEqual(self.relayed(), [(kind, "create", key) for kind, (_, key) in keys.items()])

    def test_a_key_over_the_limit_is_a_reset_and_not_a_failed_write(self):
        self.sql("CREATE TABLE t (k text); SELECT wipecast.watch('t', 'cube', 'k');"
                 "INSERT INTO t VALUES (repeat('k', 8193))")
        self.assertEqual(self.relayed(), [("cube", "reset", "")])

    def test_partitions_and_heirs_are_watched_with_their_table(self):
        self.sql("""CREATE TABLE t (k int) PARTITION BY LIST (k); CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
            SELECT wipecast.watch('t', 'part', 'k'); CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2);
            INSERT INTO t1 VALUES (1); UPDATE t SET k = 2; TRUNCATE t1;
            CREATE TABLE base (k int); CREATE TABLE heir (more int) INHERITS (base);
            SELECT wipecast.watch('base', 'heir', 'k'); INSERT INTO heir VALUES (3, 0);
            SELECT wipecast.unwatch('t', 'part'), wipecast.unwatch('base', 'heir');
            INSERT INTO t2 VALUES (2); DELETE FROM base; TRUNCATE heir""")
        self.assertEqual(self.sql("SELECT count(*) FROM pg_trigger"), "0")
        self.assertCountEqual(self.relayed(), [("part", "create", "1"), ("part", "drop", "1"), ("part", "create", "2"),
                                               ("part", "reset", ""), ("heir", "create", "3")])

    def test_a_mistake_in_watching_is_an_error_that_names_it(self):
        self.sql("CREATE TABLE t (id int, other int); CREATE VIEW v AS TABLE t")
        for call, message in [("watch('t', 'e', 'Id')", r'public.t has no column "Id"\n.*\["id","other"\]'),
                              ("watch('t', '', 'id')", "entity is 0 bytes"), ("watch('t', 'e', NULL)", "is NULL"),
                              ("watch('v', 'e', 'id')", "not a table"), ("unwatch('t', 'e')", "is not watched"),
                              ("watch('wipecast.outbox', 'e', 'id')", "not a table")]:
            with self.subTest(call):
                self.assert_refused(f"SELECT wipecast.{call}", message)
        self.assert_refused("BEGIN; CREATE TRIGGER early BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION "
                            "wipecast.announce_change('e', 'id'); INSERT INTO t VALUES (1)", "with wipecast.watch")
        self.sql("SELECT wipecast.watch('t', 'e', 'id'), wipecast.watch('t', 'e', 'other');"
                 "INSERT INTO t VALUES (1, 2); ALTER TABLE t RENAME id TO number")
        self.assert_refused("DELETE FROM t", "public.t no longer has the key column id")
        self.assertCountEqual(self.relayed(), [("e", "create", "1"), ("e", "create", "2")])


if __name__ == "__main__":
    unittest.main()
