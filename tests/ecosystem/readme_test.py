"""Runs the programs on the README's first screen."""

import re
import subprocess
import sys
import unittest

from harness import ENVIRONMENT, PATIENCE, PROGRAMS, ROOT, Broker, Case, eventually

PYTHON_PACKAGE = PROGRAMS.parent / "bindings/python"


class ReadmeTest(Case):
    def assert_loads_and_announces(self, broker, command, **variables):
        listener = broker.listener("listener")
        printed = subprocess.check_output(command, env=ENVIRONMENT | variables, text=True, timeout=PATIENCE)
        self.assertEqual(printed, "loaded tea\n")
        events = eventually(lambda: listener.json_lines("event"), "its event")
        self.assertEqual([(event["entity"], event["action"], event["key"]) for event in events],
                         [("product", "update", "tea")])

    def test_the_cpp_program_gets_its_receipt(self):
        broker = Broker(self)
        self.assert_loads_and_announces(broker, [PROGRAMS / "readme_example", broker.address])

    @unittest.skipUnless(PYTHON_PACKAGE.exists(), "the build has no Python package")
    def test_the_python_program_gets_its_receipt(self):
        broker = Broker(self)
        code = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)[1]
        code = code.replace("tcp://127.0.0.1:7570", broker.address)
        self.assert_loads_and_announces(broker, [sys.executable, "-B", "-c", code], PYTHONPATH=str(PYTHON_PACKAGE))
