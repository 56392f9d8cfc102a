"""libwipecast.so as a linker and a C programmer meet it."""

import re
import subprocess

from harness import PATIENCE, PROGRAMS, ROOT, Broker, Case

LIBRARY = PROGRAMS.parent / "node/c/libwipecast.so"


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=PATIENCE, **options).stdout


class Library(Case):
    def test_it_exports_exactly_what_the_header_declares(self):
        code = output("cc", "-E", "-P", ROOT / "node/c/include/wipecast/wipecast.h")
        declared = set(re.findall(r"\b(wipecast_\w+)\(", code))
        self.assertIn("wipecast_cache_hit", declared)
        self.assertEqual(set(output("nm", "-D", "--defined-only", "--format=just-symbols", LIBRARY).split()), declared)

    def test_it_has_a_soname(self):
        self.assertRegex(output("objdump", "-p", LIBRARY), r"SONAME +libwipecast\.so\.1\n")

    def test_the_example_loads_hits_and_announces(self):
        prices = self.folder() / "prices"
        prices.write_text("coffee 4\ntea 3\n")
        said = output(PROGRAMS / "c_cache", Broker(self, lease="2s").address, prices, input="tea\ntea\n!tea\ntea\nte\n")
        self.assertEqual(said.splitlines(), ["tea 3, from the file", "tea 3, from the cache", "settled",
                                             "tea 3, from the file", "nothing, from the file"])

    def test_the_program_on_its_page_reads_the_new_price(self):
        self.assertEqual(output(PROGRAMS / "c_page_example", Broker(self).address), "350\n400, on every node\n")
