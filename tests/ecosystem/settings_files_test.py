"""What is said of the files and names that set the programs up: how they are saved, and what looks like a pattern."""

import signal
import subprocess

from harness import ENVIRONMENT, PATIENCE, PROGRAMS, Broker, Case, eventually

ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


class SettingsFiles(Case):
    def setUp(self):
        self.files = self.folder()
        entry = self.run_program("wipecast", "keygen", "broker", "--role", "announce").stdout
        (self.files / "allow.toml").write_text(entry)
        (self.files / "token").write_text("hush\n")
        (self.files / "broker.toml").write_text(
            '# Café\nkey-file = "broker.key"\nallow = "allow.toml"\nhttp-token-file = "token"\n')

    def run_program(self, name, *words):
        return subprocess.run([PROGRAMS / name, *words], env=ENVIRONMENT, capture_output=True, encoding="utf-8",
                              timeout=PATIENCE, cwd=self.files)

    def check(self):
        return self.run_program("wipecast-broker", "--config", "broker.toml", "--check-config")

    def test_a_byte_order_mark_names_the_encoding_of_each(self):
        texts = {path: path.read_text() for path in self.files.iterdir()}
        for encoding in ENCODINGS:
            for path, text in texts.items():
                path.write_text("\ufeff" + text, encoding, newline="\r\n")
            done = self.check()
            self.assertEqual((done.returncode, done.stderr), (0, ""), encoding)

    def test_utf_16_without_a_mark_is_refused_with_the_remedy(self):
        (self.files / "token").write_text("hush\n", "utf-16-le")
        done = self.check()
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, "token: .* no byte-order mark; save the file as UTF-8")

    def test_a_pattern_in_the_allow_list_earns_a_warning_at_each_reading(self):
        warning = 'key "broker": * is no pattern, so "staging.*" matches only'
        with (self.files / "allow.toml").open("a") as allow:
            allow.write('entities = ["cube", "staging.*"]\n')
        done = self.check()
        self.assertEqual((done.returncode, done.stderr.count("\n")), (0, 1), done.stderr)
        self.assertIn(warning, done.stderr)
        broker = Broker(self, "--config", self.files / "broker.toml")
        broker.process.send_signal(signal.SIGHUP)
        eventually(lambda: broker.log().count(warning) == 2, "the warning at the start and at the reload")

    def test_a_pattern_to_listen_to_earns_a_warning_and_is_taken_as_a_name(self):
        broker = Broker(self)
        listener = broker.listener("hopeful", "prod.*", "orders.>", "a/#", "c#", "cube")
        self.assertEqual([line.split(" is no pattern")[0][-1] for line in listener.log().splitlines()
                          if "is no pattern" in line], ["*", ">", "#"])
        broker.cli("announce", "prod.*", "update", "k", "--wait", "accepted")
        self.assertEqual(eventually(lambda: listener.json_lines("event"), "the event")[0]["entity"], "prod.*")
