"""The relay and its outbox do no harm to the application's pool, commits or replication."""

import unittest

from harness import eventually
from postgres import Pool, Server, run, sql, url_of
from relay_harness import RelayCase, Session, announcing, share_server, updates

SESSION_STATE = """
    DO 'BEGIN END';  -- Loads PL/pgSQL, whose settings then show.
    SELECT pg_backend_pid(), current_user;
    SELECT name, setting FROM pg_settings;
    SELECT 'listening', pg_listening_channels();
    SELECT 'prepared', name FROM pg_prepared_statements;
    SELECT 'cursor', name FROM pg_cursors;
    SELECT 'lock', objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid();
    SELECT 'temporary', pg_my_temp_schema()"""


def setUpModule():
    share_server("wal_level=logical", "max_prepared_transactions=1", "wal_retrieve_retry_interval=100ms")


class SharedPool(RelayCase):
    def setUp(self):
        super().setUp()
        self.pool = Pool(self, self.server)

    def test_the_relay_works_through_it_and_other_clients_find_their_session_unchanged(self):
        before = sql(self.pool.url, SESSION_STATE).splitlines()

        def assert_unchanged():
            self.assertEqual(set(sql(self.pool.url, SESSION_STATE).splitlines()) ^ set(before), set())
        relay = self.relay(url=self.pool.url)
        assert_unchanged()
        sql(self.pool.url, """
            CREATE TABLE t (k text); SELECT wipecast.watch('t', 'cube', 'k'); INSERT INTO t VALUES ('é');
            INSERT INTO wipecast.outbox (entity, action, key, created) VALUES ('', 'drop', '', '2020-01-01')""")
        self.await_backlog(1, refused=1)
        relay.await_log("the outbox holds 1 event")
        self.assertEqual(set(self.logged()), {("cube", "create", "é")})
        assert_unchanged()
        self.assertEqual(relay.stop(), 0)
        assert_unchanged()

    def test_what_another_client_left_in_the_session_does_not_reach_the_relay(self):
        self.relay(url=self.pool.url)
        self.sql("CREATE FUNCTION octet_length(text) RETURNS int LANGUAGE sql AS 'SELECT 1000000'")
        sql(self.pool.url, "SET search_path = public, pg_catalog; SET default_transaction_isolation = serializable")
        self.sql(announcing("k"))
        self.assertEqual(self.relayed(), updates("k"))


class Commits(RelayCase):
    WRITES = ("INSERT INTO t VALUES (1); UPDATE t SET k = 2; DELETE FROM t; TRUNCATE t;" + announcing("k")
              + "SELECT wipecast.announce_reset('other');")

    def setUp(self):
        super().setUp()
        self.relay()
        self.sql("CREATE TABLE t (k int); SELECT wipecast.watch('t', 'cube', 'k')")

    def test_writers_send_no_notification_and_so_take_no_lock_to_commit(self):
        heard = self.sql("LISTEN wipecast_outbox; LISTEN control;" + self.WRITES + "NOTIFY control; UNLISTEN *")
        self.assertEqual(heard.count("Asynchronous notification"), 1, heard)
        self.assertEqual(len(self.relayed()), 7)

    def test_a_transaction_that_announces_can_be_prepared(self):
        sql(self.url, "BEGIN;" + self.WRITES + "PREPARE TRANSACTION 'both'")
        self.sql(announcing("meanwhile"))
        self.assertEqual(self.relayed(), updates("meanwhile"))
        self.sql("COMMIT PREPARED 'both'")
        self.assertEqual(len(self.relayed()), 8)


class Replication(RelayCase):
    """The subscriber starts from a copy of the schema, so it has the triggers and an outbox of its own."""

    def subscribe(self, subscriber_url):
        self.install()
        self.sql("CREATE TABLE t (k int PRIMARY KEY, v int); SELECT wipecast.watch('t', 'cube', 'k');"
                 "CREATE PUBLICATION everything FOR ALL TABLES")
        self.addCleanup(sql, self.url, "DROP PUBLICATION everything")
        sql(subscriber_url, run("pg_dump", "--schema-only", "--no-publications", "--clean", "--if-exists", self.url))
        slot = f"copy_{next(self.server.numbers)}"
        self.sql(f"SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')")
        self.copy = Session(self, subscriber_url)
        self.copy.run(f"CREATE SUBSCRIPTION {slot} CONNECTION '{self.url}' PUBLICATION everything "
                      "WITH (create_slot = false, copy_data = false)")
        self.addCleanup(self.copy.run, f"SET client_min_messages = warning; DROP SUBSCRIPTION {slot}")

    def assert_both_sides_work(self, subscriber):
        def await_copy(query, lines):
            def arrived():
                self.assertNotIn("duplicate key", subscriber.program.log())
                return self.copy.run(query) == lines
            eventually(arrived, f"{query} to give {lines}")
        self.copy.run(announcing("own"))
        self.sql("INSERT INTO t VALUES (1, 0); UPDATE t SET v = 1;" + announcing("published"))
        await_copy("SELECT k, v FROM t", ["1|1"])

        # The publisher's deletions are replicated too, and must take none of the subscriber's own rows.
        self.relay()
        self.assertEqual(self.relayed(), [("cube", "create", "1"), *updates("1", "published")])
        self.sql("INSERT INTO t VALUES (2, 0)")
        self.await_backlog(0)
        await_copy("SELECT action, key FROM wipecast.outbox ORDER BY id",
                   ["update|own", "create|1", "update|1", "create|2"])

    def test_all_tables_replicate_to_another_server(self):
        subscriber = Server(self)
        self.subscribe(subscriber.url)
        self.assert_both_sides_work(subscriber)

    def test_all_tables_replicate_to_a_database_that_can_publish_too(self):
        self.subscribe(url_of(self.server.port, self.server.new_database()))
        self.assert_both_sides_work(self.server)


if __name__ == "__main__":
    unittest.main()
