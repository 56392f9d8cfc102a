"""The broker's store behind the application's own PgBouncer, in transaction mode."""

from failover_test import SharedServer
from group import Group
from postgres import Pool, sql, url_of

SESSION = "SELECT name, setting FROM pg_settings WHERE name NOT LIKE 'plpgsql.%' ORDER BY name"


class StoreBehindPool(SharedServer):
    def setUp(self):
        super().setUp()
        sql(self.url, f"""ALTER DATABASE {self.database} SET synchronous_commit = off;
                          ALTER DATABASE {self.database} SET default_transaction_isolation = serializable;
                          CREATE TABLE cubes(name text)""")
        self.pool = url_of(Pool(self, self.server).port, self.database)

    def test_the_other_clients_of_its_one_session_see_no_change(self):
        before = sql(self.pool, SESSION)
        group = Group(self, self.pool)
        group.announce()
        self.assertEqual(sql(self.pool, SESSION), before)
        self.assertEqual(sql(self.pool, "SELECT count(*) FROM cubes"), "0")

    def test_each_write_has_our_settings_on_any_session_through_an_error_and_a_failover(self):
        group = Group(self, self.pool, self.pool)
        listener = group.listener()
        sql(self.url, """ALTER TABLE wipecast_store.batches ADD CONSTRAINT closed CHECK (false),
                         ADD settings text DEFAULT concat_ws('/', current_setting('synchronous_commit'),
                             current_setting('transaction_isolation'), current_setting('search_path'))""")
        waiting = group.start_cli("announce", "cube", "update", "key-0", "--timeout", "30s")
        group.await_log('violates check constraint "closed"')
        sql(self.url, "ALTER TABLE wipecast_store.batches DROP CONSTRAINT closed")
        self.assertEqual(waiting.process.wait(), 0, waiting.log())
        sql(self.pool, "RESET ALL")  # As if the pool gave the broker another session.
        group.announce()
        group.leader().process.kill()
        group.announce()
        self.assertEqual(group.heard_by(listener), [0, 1, 2])
        self.assertEqual(sql(self.url, "SELECT DISTINCT settings FROM wipecast_store.batches"),
                         "on/read committed/pg_catalog, pg_temp")
        self.assertNotIn("WARNING", self.server.program.log())
