"""An outbox of revision 1, from a kept sample. tests/compatibility runs the released relay on the upgraded one."""

import unittest
from pathlib import Path

from postgres import run, sql, url_of
from relay_harness import RelayCase, Session, announcing, share_server, updates

SAMPLE = Path(__file__).with_name("relay_revision_1.sql")
WAITING = [("price", "create", "tea "), ("cube", "update", "waiting")]


def setUpModule():
    share_server()
    sql(RelayCase.server.url, "CREATE USER app; CREATE USER writer; CREATE USER relay")


class Upgrade(RelayCase):
    def setUp(self):
        super().setUp()
        self.use_new_database("OWNER app")
        sql(self.url_for("app"), SAMPLE.read_text())
        sql(self.url_for("app"), """
            CREATE TABLE prices (item char(4)); SELECT wipecast.watch('prices', 'price', 'item');
            GRANT USAGE ON SCHEMA wipecast TO writer, relay; GRANT ALL ON prices TO writer;
            GRANT EXECUTE ON FUNCTION wipecast.announce TO PUBLIC; GRANT SELECT ON wipecast.backlog TO writer;
            GRANT SELECT, UPDATE, DELETE ON wipecast.outbox TO relay;
            INSERT INTO prices VALUES ('tea');""" + announcing("waiting"))

    def url_for(self, user):
        return url_of(self.server.port, self.url.rsplit("/", 1)[1], user)

    def dump(self, *selection, url=None):
        lines = run("pg_dump", "--schema-only", *selection, url or self.url).splitlines()
        return [line for line in lines if not line.startswith("\\")]  # Those hold a random key.

    def assert_drained_as_it_is(self, relay, before):
        relay.await_log("functions of an older wipecast.*--install(.*\n)*.*relaying from")
        self.sql("DELETE FROM prices")
        self.assertEqual(self.relayed(), [*WAITING, ("price", "drop", "tea ")])
        self.assertEqual(self.dump(), before)

    def test_without_the_flag_it_is_drained_as_it_is(self):
        before = self.dump()
        self.assert_drained_as_it_is(self.broker.start_cli("relay", self.url), before)

    def test_a_user_who_may_not_upgrade_it_drains_it_as_it_is(self):
        before = self.dump()
        relay = self.relay(url=self.url_for("relay"))
        self.assertRegex(relay.log(), "cannot upgrade the outbox: .*permission denied")
        self.assert_drained_as_it_is(relay, before)

    def test_the_upgrade_keeps_rows_watches_and_grants_and_waits_for_no_writer(self):
        writer = Session(self, self.url_for("writer"))
        writer.run("BEGIN; INSERT INTO prices VALUES ('open')")
        self.assertNotIn("upgrade", self.relay(url=self.url_for("app")).log())
        writer.run("COMMIT; TABLE wipecast.backlog; DELETE FROM prices WHERE item = 'tea';" + announcing("after"))
        self.assertCountEqual(self.relayed(), [*WAITING, ("price", "create", "open"), ("price", "drop", "tea "),
                                               ("price", "drop", "tea"), *updates("after")])
        self.assert_refused("SELECT wipecast.announce_reset('cube')", "permission denied", self.url_for("writer"))

    def test_the_upgrade_leaves_the_table_and_the_format_that_released_relays_know(self):
        table = self.dump("--table=wipecast.outbox*")
        self.install()
        self.assertEqual(self.dump("--table=wipecast.outbox*"), table)
        self.assertEqual(self.sql("SELECT wipecast._format(), wipecast._revision()"), "1|2")

    def test_an_upgraded_schema_equals_a_new_one_and_keeps_its_owner(self):
        self.install()
        fresh = url_of(self.server.port, self.server.new_database("OWNER app"), "app")
        self.relay(url=fresh)
        selection = "--schema=wipecast", "--no-privileges"
        self.assertEqual(self.dump(*selection), self.dump(*selection, url=fresh))

    def test_a_newer_revision_is_drained_and_left_alone(self):
        self.install()
        self.sql("CREATE OR REPLACE FUNCTION wipecast._revision() RETURNS bigint LANGUAGE sql AS 'SELECT 3'")
        self.relay()
        self.assertEqual(self.relayed(), WAITING)
        self.assertEqual(self.sql("SELECT wipecast._revision()"), "3")


if __name__ == "__main__":
    unittest.main()
