"""Two brokers that share a throw-away PostgreSQL."""

import json
import os
import re
import urllib.request
from pathlib import Path

from harness import PATIENCE, PROGRAMS, Broker, eventually


def built_with_postgres():
    """tools/test turns the option on, so it never skips."""
    cache = (Path(os.environ.get("BUILD", PROGRAMS.parent)) / "CMakeCache.txt").read_text()
    option = re.search(r"^WIPECAST_POSTGRES:\w+=(.*)", cache, re.MULTILINE)[1].upper()
    if option == "AUTO":
        return "FIND_PACKAGE_MESSAGE_DETAILS_PostgreSQL" in cache
    return option not in ("OFF", "NO", "FALSE", "0")


def get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=PATIENCE) as response:
        return response.read().decode()


def status_of(broker):
    return json.loads(get(broker.url + "/v1/status"))["broker"]


class BrokerPair:
    def __init__(self, case, **options):
        if not built_with_postgres():
            case.skipTest("this build has no PostgreSQL support")
        import postgres  # It needs a server to be installed.
        self.database = postgres.Server(case)
        self.brokers = [Broker(case, "--term", "1s", store=self.database.url, **options) for _ in range(2)]

    def roles(self):
        """The leader, the standby and the term, once both agree on them."""
        def agreed():
            for leader, standby in (self.brokers, self.brokers[::-1]):
                first, second = status_of(leader), status_of(standby)
                if ((first["role"], first["trouble"], second["role"]) == ("leader", "", "standby")
                        and first["term"] == second["term"] and leader.address in second["reason"]):
                    return leader, standby, first["term"]
            return None
        return eventually(agreed, "a leader and a standby")

    def within_a_term(self, check):
        """Calls `check(leader, standby, term)`. A loaded machine may fail over unasked; only then is it tried again."""
        for tries_left in reversed(range(5)):
            roles = self.roles()
            try:
                return check(*roles)
            except AssertionError:
                if not tries_left or self.roles() == roles:
                    raise
