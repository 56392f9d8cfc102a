"""Runs the code of docs/python.md, whose assertions are the checks."""

import re

from cases import ROOT, Case, broker

DATABASE = """
import asyncio, types
class db:
    prices = {7: 350, 8: 200}
    def load_product(id): return types.SimpleNamespace(cents=db.prices[id])
    def load_products(ids): return {id: db.load_product(id) for id in ids if id in db.prices}
    def set_price(id, cents): db.prices[id] = cents
    async def aload_product(id): return db.load_product(id)
    async def aset_price(id, cents): db.set_price(id, cents)
"""
DJANGO = """
import django, django.conf, django.core.management
django.conf.settings.configure(INSTALLED_APPS=INSTALLED_APPS, WIPECAST=WIPECAST,
                               DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}})
django.setup()
django.core.management.call_command("migrate", run_syncdb=True, verbosity=0)
from shop.models import Product
Product.objects.create(pk=7, cents=350)
"""


class Manual(Case):
    def test_every_block_runs(self):
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
        script = "".join(block + DJANGO if block.startswith("INSTALLED_APPS") else block for block in blocks)
        script = script.replace("tcp://127.0.0.1:7570", broker().address)
        self.assertEqual(self.output_of(DATABASE + script + "print(list(found), tea.cents)"), ["[7, 8] 600"])
