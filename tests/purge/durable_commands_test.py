"""`--durable` and `--collapse-after` on `listen` and `forward`, and `forget`."""

import subprocess
from pathlib import Path

from harness import ENVIRONMENT, PATIENCE, PROGRAMS, Broker, Case, eventually
from mock_proxy import MockProxy, announce_keys, kill, node_status, ready, receipt_of


def keys_of(program):
    return [line["key"] for line in program.json_lines("event")]


class DurableCommandsTest(Case):
    def setUp(self):
        self.broker = Broker(self)

    def listener(self, *words):
        return ready(self.broker.start_cli("listen", "page", "--json", "--name=edge-1", "--durable", *words))

    def test_a_stopped_command_is_named_and_resumes_until_it_is_forgotten(self):
        first = self.listener("--exec", "true")
        self.assertIn("page", [line["entity"] for line in first.json_lines("reset")])
        self.assertNotIn("without --durable", first.log())
        running = self.broker.cli("forget", "edge-1")
        self.assertEqual(running.returncode, 1)
        self.assertIn("stop it first", running.stderr)
        first.stop()

        self.assertEqual([late["node"] for late in receipt_of(self.broker, "tea")["stragglers"]], ["edge-1"])
        self.assertEqual(self.broker.cli("status", "--check").returncode, 3)
        second = self.listener("--exec", "echo ran $WIPECAST_KEY")
        self.assertEqual((keys_of(second), second.json_lines("reset")), (["tea"], []))
        self.assertIn("ran tea", second.log())
        second.stop()

        self.assertIn('did you mean "edge-1"', self.broker.cli("forget", "edge-2").stderr)
        self.assertEqual(self.broker.cli("forget", "edge-1").returncode, 0)
        self.assertEqual(self.broker.cli("status", "--check").returncode, 0)

    def test_it_waits_for_a_name_that_is_held_and_says_so_once(self):
        first = self.listener()
        second = self.broker.start_cli("listen", "page", "--json", "--name=edge-1", "--durable")
        second.await_log("is held by a process")
        kill(first)
        ready(second)
        self.assertEqual(second.log().count("is held by a process"), 1)
        self.assertNotIn("error", second.log())

    def test_another_rejection_ends_it(self):
        broker = Broker(self, "--max-nodes", "1")
        broker.listener("only")
        result = broker.cli("listen", "--durable", "--name=edge-1")
        self.assertEqual(result.returncode, 1)
        self.assertEqual(result.stderr.count("at its limit of 1 node"), 1, result.stderr)

    def test_a_command_that_is_ended_has_not_done_its_event_whatever_its_status(self):
        script = 'trap "exit 0" TERM; [ -z "$WIPECAST_KEY" ] || { echo begun; sleep 99 & wait; }'
        first = self.listener("--exec", script)
        announce_keys(self, self.broker, ["tea"])
        first.await_log("begun")
        self.assertEqual((first.stop(), keys_of(first)), (0, []))
        self.assertEqual(keys_of(self.listener()), ["tea"])

    def test_a_line_that_was_not_written_is_not_done(self):
        self.listener().stop()
        announce_keys(self, self.broker, ["tea"])
        with Path("/dev/full").open("wb") as full:
            result = subprocess.run([PROGRAMS / "wipecast", "--broker", self.broker.address, "listen", "page",
                                     "--name=edge-1", "--durable"], env=ENVIRONMENT, stdout=full,
                                    stderr=subprocess.DEVNULL, timeout=PATIENCE)
        self.assertEqual(result.returncode, 1)
        self.assertEqual(keys_of(self.listener()), ["tea"])

    def test_a_durable_forwarder_clears_its_server_only_at_its_first_start(self):
        server = MockProxy(self)
        words = ["forward", server.url, "page", "--json", "--name=kylin-1", "--durable"]
        ready(self.broker.start_cli(*words)).stop()
        self.assertEqual(set(server.lines()), {"PUT /cache/all/all/update"})
        server.requests.clear()
        announce_keys(self, self.broker, ["tea"])
        self.assertNotIn("without --durable", ready(self.broker.start_cli(*words)).log())
        self.assertEqual(server.lines(), ["PUT /cache/page/tea/update"])

    def test_without_durable_they_warn_once_and_can_collapse(self):
        self.assertEqual(self.broker.listener("printer").log(), "")
        for name, words in [("edge-1", ["listen", "--exec", "true"]), ("edge-2", ["forward", MockProxy(self).url])]:
            program = ready(self.broker.start_cli(*words, "page", "--json", "--name", name, "--collapse-after", "10"))
            announce_keys(self, self.broker, map(str, range(100)))
            eventually(lambda: program.json_lines("reset"), "the reset")
            self.assertIn("events were waiting", program.json_lines("reset")[0]["reason"])
            self.assertEqual(program.log().count("without --durable"), 1)
            program.stop()
            eventually(lambda: node_status(self.broker, name) is None, "the broker to forget it")

    def test_status_warns_of_a_store_that_would_forget_it(self):
        self.assertNotIn("--store memory", self.broker.cli("status").stdout)
        self.listener()
        self.assertIn("--store memory", self.broker.cli("status").stdout)
        self.broker = Broker(self, store=self.folder() / "wipecast.db")
        self.listener()
        self.assertNotIn("--store memory", self.broker.cli("status").stdout)

    def test_a_reset_can_demand_that_nodes_applied_it(self):
        self.listener()
        self.assertEqual([self.broker.cli("reset", "page", "--strict", "--min-nodes", count).returncode
                          for count in "12"], [0, 3])

    def test_bad_usage(self):
        for words, cause in [(["listen", "--durable"], "needs --name"), (["forget"], "needs the NAME"),
                             (["forward", MockProxy(self).url, "--durable"], "needs --name"),
                             (["listen", "--durable", "--name=a", "--observe"], "do not go together"),
                             (["listen", "--collapse-after", "0"], "from 1")]:
            result = self.broker.cli(*words)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)
