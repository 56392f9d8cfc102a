"""A SQLite store that the released broker wrote, opened by this one."""

import upgrade
from harness import Case


class Sqlite(upgrade.Upgrade, Case):
    def setUp(self):
        self.store = self.folder() / "wipecast.db"
