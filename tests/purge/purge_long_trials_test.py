"""The purger's trials with the numbers that docs/proxies.md reports."""

import purge_trials_test


class PurgeLongTrialsTest(purge_trials_test.PurgeTrialsTest):
    updates = 1000
    kills = 100
    burst = 200_000
    lease = "3s"
