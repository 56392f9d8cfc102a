"""`wipecast log` against a real broker."""

import json
import subprocess
import time
from datetime import datetime

from harness import ENVIRONMENT, PATIENCE, PROGRAMS, Broker, Case, eventually


class LogTest(Case):
    def setUp(self):
        self.broker = Broker(self)

    def output(self, *words):
        result = self.broker.cli(*words)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def objects(self, *words):
        return [json.loads(line) for line in self.output(*words, "--json").split("\n")[:-1]]

    def keys(self, *words):
        return [event["key"] for event in self.objects("log", *words)]

    def announce(self, *pairs):
        file = self.folder() / "events.jsonl"
        file.write_text("".join(json.dumps({"entity": e, "action": "update", "key": k}) + "\n" for e, k in pairs))
        self.output("announce", "--file", file, "--wait", "accepted")

    def test_no_match_is_no_error(self):
        for words in [], ["user"], ["--key", "other"]:
            result = self.broker.cli("log", *words)
            self.assertEqual((result.returncode, result.stdout), (0, ""))
            self.assertIn("no such event", result.stderr)
            self.assertEqual(self.keys(*words), [])
            self.announce(("cube", "sales"))

    def test_it_filters_by_entity_key_and_age(self):
        for pair in ("cube", "a"), ("cube_desc", "a"), ("cube", ""), ("cube", "ab\x1b[2J"):
            self.announce(pair)
        self.assertEqual(self.keys("--since", "1h"), ["a", "a", "", "ab\x1b[2J"])
        self.assertEqual(self.keys("cube"), ["a", "", "ab\x1b[2J"])
        self.assertEqual(self.keys("--key", "a"), ["a", "a"])
        self.assertEqual(self.keys("--key", ""), [""])
        self.assertIn("ab\\x1b[2J", self.output("log"))
        eventually(lambda: not self.keys("--since", "50ms"), "the events to age")
        self.output("reset", "cube")
        self.assertEqual([event["action"] for event in self.objects("log", "cube", "--key", "a")], ["update", "reset"])

    def test_it_names_a_fenced_node_until_that_catches_up_even_if_lost(self):
        healthy, frozen = self.broker.listener("query-1", "cube"), self.broker.listener("query-2", "cube")
        self.broker.listener("edge-1", "page")
        self.output("announce", "cube", "update", "earlier")
        frozen.freeze()
        before = time.time()
        [receipt] = self.objects("announce", "cube", "drop", "sales")
        self.assertEqual([(s["node"], s["outcome"]) for s in receipt["stragglers"]], [("query-2", "fenced")])

        [event] = self.objects("log", "--key", "sales")
        heard = eventually(lambda: healthy.json_lines("event")[1:], "the event")[0]
        self.assertEqual((event["action"], event["sequence"], event["origin"]), ("drop", 2, heard["origin"]))
        self.assertEqual((event["behind"], event["behind_count"]), (["query-2"], 1))
        self.assertTrue(before - 0.1 <= datetime.fromisoformat(event["time"]).timestamp() <= time.time())
        self.assertRegex(self.output("status"), r"query-2 .*(not fresh|lost)")

        eventually(lambda: self.objects("status")[0]["lost"], "the loss")
        self.assertEqual([event["behind"] for event in self.objects("log")], [[], ["query-2"]])
        self.assertTrue(event["behind_known"])
        self.assertRegex(self.output("log", "--key", "sales"), r"BEHIND\n.* cube +2 +drop +sales .* query-2\n")
        frozen.thaw()
        eventually(lambda: len(frozen.json_lines("event")) == 2, "the replay")
        eventually(lambda: self.objects("log", "--key", "sales")[0]["behind"] == [], "the log to say so")

    def test_after_a_restart_it_does_not_say_that_nobody_is_behind(self):
        store = str(self.folder() / "log.db")
        self.broker = Broker(self, store=store, lease="500ms")
        self.output("announce", "cube", "update", "first-lease")
        self.output("announce", "cube", "update", "sales")
        self.assertRegex(self.output("log"), r"first-lease .* unknown\n.* sales .* -\n")
        self.broker.stop()
        self.broker = Broker(self, store=store)
        self.assertRegex(self.output("log"), r"sales .* unknown\n")
        self.assertEqual([event["behind_known"] for event in self.objects("log")], [False, False])

    def test_a_large_log_is_read_whole_and_in_order(self):
        # Short keys end pages inside a batch; long ones make a search cross pages that hold no match.
        keys = [str(n) for n in range(12000)] + [f"{n:<8192}" for n in range(600)] + ["last"]
        self.announce(*[("cube", key) for key in keys])
        self.assertTrue([(e["sequence"], e["key"]) for e in self.objects("log")] == list(enumerate(keys, 1)))
        self.assertEqual(self.keys("--key", "last"), ["last"])
        with subprocess.Popen([PROGRAMS / "wipecast", "--broker", self.broker.address, "log"], env=ENVIRONMENT,
                              stdout=subprocess.PIPE) as reader:
            self.assertIn(b"BEHIND", reader.stdout.readline())
            reader.stdout.close()
            self.assertEqual(reader.wait(PATIENCE), 0)

    def test_a_trimmed_log_gives_its_latest_events(self):
        self.broker = Broker(self, "--retain", "1MiB")
        self.announce(*[("cube", f"{n:<8192}") for n in range(400)])

        def sequences():
            return [event["sequence"] for event in self.objects("log")]
        kept = eventually(lambda: (found := sequences())[0] > 1 and found, "the trim")
        self.assertEqual(kept, list(range(kept[0], 401)))

    def test_bad_usage_names_the_cause(self):
        for words, cause in [(["--since", "0s"], "at least 1ms"), (["--since", "soon"], "--since"), ([""], "entity"),
                             (["--key", "k" * 8193], "8193"), (["cube", "user"], "unexpected")]:
            result = self.broker.cli("log", *words)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)
