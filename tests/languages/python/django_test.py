"""wipecast.django, on a database in a file, which other threads see as another process would."""

import asyncio
import os
import tempfile
import uuid
from unittest import mock

import django
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.core.signals import request_finished
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext, override_settings

import wipecast
from cases import PATIENCE, Case, broker, eventually, in_thread
from wipecast.django import cached, node

folder = tempfile.TemporaryDirectory()
os.environ.update(DJANGO_SETTINGS_MODULE="shop.settings", SHOP_BROKER=broker().address,
                  SHOP_DATABASE=f"{folder.name}/shop.db")
django.setup()
Book, Day, Maker, Offer, Product = (apps.get_model("shop", name) for name in "Book Day Maker Offer Product".split())


def setUpModule():
    call_command("migrate", run_syncdb=True, verbosity=0)


def tearDownModule():
    node().close()
    connection.close()
    folder.cleanup()


def elsewhere(function):
    def run():
        try:
            return function()
        finally:
            connection.close()

    return in_thread(run).result(PATIENCE)


class Django(Case):
    def setUp(self):
        super().setUp()
        self.products = cached(Product)
        self.products.stats()
        self.assertTrue(node().wait_fresh(PATIENCE))
        self.tea = Product.objects.create(cents=350)
        # Another node's copy.
        self.remote = self.cache(entity="shop_product")
        self.remote.get(self.tea.pk, lambda _: "old")

    def price(self):
        return self.products.get(self.tea.pk).cents

    def test_a_hit_needs_no_query_and_gives_an_instance_of_ones_own(self):
        first = self.products.get(f"00{self.tea.pk}")
        first.cents = 0
        first.tags.append("changed")
        with CaptureQueriesContext(connection) as queries:
            second = self.products.get(self.tea.pk)
        self.assertEqual((len(queries), second, second.cents, second.tags), (0, self.tea, 350, []))
        self.assertEqual(asyncio.run(self.products.aget(self.tea.pk)).cents, 350)
        self.assertRaises(TypeError, self.products.get, True)

    def test_a_key_that_cannot_be_announced_keeps_no_other_row_cached(self):
        self.assertEqual(self.price(), 350)
        with self.assertLogs("wipecast", "WARNING") as logs, transaction.atomic():
            for name in ("a\0", "k" * 8193):
                apps.get_model("shop", "Tag").objects.create(name=name)
            self.tea.cents = 400
            self.tea.save()
        self.assertEqual((self.price(), self.remote.peek(self.tea.pk)), (400, None))
        self.assertLessEqual({"invalid_input", "over_limit"}, {record.code for record in logs.records})

    def test_what_does_not_exist_is_cached_until_it_is_created(self):
        with CaptureQueriesContext(connection) as queries:
            self.assertEqual(self.products.get_many([9000, self.tea.pk]), {self.tea.pk: self.tea})
            self.assertRaises(Product.DoesNotExist, self.products.get, 9000)
        self.assertEqual(len(queries), 1)
        created = Product.objects.create(pk=9000, cents=1)
        self.assertEqual(self.products.get_many(range(9000, 11_000)), {9000: created})
        created.delete()
        self.assertRaises(Product.DoesNotExist, self.products.get, 9000)

    def test_a_text_key_is_matched_exactly_though_the_database_ignores_case(self):
        Tag = apps.get_model("shop", "Tag")
        Tag.objects.create(pk="tea")
        self.assertEqual(Tag.objects.get(pk="TEA").pk, "tea")
        self.assertRaises(Tag.DoesNotExist, cached(Tag).get, "TEA")
        self.assertEqual(list(cached(Tag).get_many(["Tea", "tea"])), ["tea"])
        with transaction.atomic():
            self.assertRaises(Tag.DoesNotExist, cached(Tag).get, "TEA")

    def test_a_transaction_alone_sees_its_write_and_the_cluster_hears_of_it_on_commit(self):
        self.price()
        with transaction.atomic():
            Product(pk=self.tea.pk, cents=400).save()
            self.assertEqual((self.price(), elsewhere(self.price), self.remote.peek(self.tea.pk)), (400, 350, "old"))
        self.assertEqual((self.price(), self.remote.peek(self.tea.pk)), (400, None))

    def test_what_is_rolled_back_is_stored_in_no_cache(self):
        pages = self.cache(node(), depends_on=["shop_product"])
        with transaction.atomic():
            Product.objects.filter(pk=self.tea.pk).update(cents=1)
            self.assertEqual(pages.get("page", lambda _: self.price()), 1)
            transaction.set_rollback(True)
        self.assertEqual(pages.get("page", lambda _: self.price()), 350)
        self.tea.save()
        self.assertIsNone(pages.peek("page"))

    def test_with_autocommit_off_nothing_is_stored(self):
        transaction.set_autocommit(False)
        try:
            Product.objects.filter(pk=self.tea.pk).update(cents=1)
            self.assertEqual(self.price(), 1)
        finally:
            transaction.rollback()
            transaction.set_autocommit(True)
        self.assertEqual(self.price(), 350)

    def test_a_manual_commit_is_announced_when_autocommit_returns_and_refused_if_it_never_will(self):
        transaction.set_autocommit(False)
        try:
            with transaction.atomic():
                self.tea.save()
            transaction.commit()
        finally:
            transaction.set_autocommit(True)
        self.assertIsNone(self.remote.peek(self.tea.pk))
        with mock.patch.dict(connection.settings_dict, AUTOCOMMIT=False):
            with self.assertRaisesRegex(ImproperlyConfigured, "AUTOCOMMIT"), transaction.atomic():
                Product(pk=self.tea.pk, cents=1).save()
        self.assertEqual(self.price(), 350)

    def test_a_write_is_announced_though_an_earlier_callback_fails(self):
        with self.assertRaises(ZeroDivisionError), transaction.atomic():
            transaction.on_commit(lambda: 1 / 0)
            self.tea.save()
        request_finished.send(None)
        self.assertIsNone(self.remote.peek(self.tea.pk))

    def test_update_is_unheard_until_it_is_announced(self):
        for cents, announce in [(1, lambda: self.products.invalidate(self.tea.pk)), (2, self.products.invalidate_all)]:
            before = self.price()
            Product.objects.filter(pk=self.tea.pk).update(cents=cents)
            self.assertEqual(self.price(), before)
            announce()
            self.assertEqual(self.price(), cents)

    def test_writes_through_a_proxy_a_parent_a_child_and_on_delete_are_announced(self):
        maker = Maker.objects.create(pk=uuid.uuid4())
        book = Book.objects.create(cents=1, maker=maker)
        for cents, model in enumerate([Offer, Product, Book], 2):
            written = model.objects.get(pk=book.pk)
            written.cents = cents
            written.save()
            self.assertEqual([cached(each).get(book.pk).cents for each in (Product, Book)], [cents, cents])
        eventually(lambda: cached(Maker).get(maker.pk.hex) and cached(Maker).stats().verified)
        maker.delete()
        self.assertEqual([cached(each).get(book.pk).maker_id for each in (Product, Book)], [None, None])

    def test_without_a_broker_one_save_waits_and_reads_are_right(self):
        lost = {"BROKER": f"ipc://@{uuid.uuid4()}", "WAIT": 0.01, "DRAIN_TIMEOUT": 0,
                "MODELS": {"shop.Product": {"WAIT": False}}}
        with override_settings(WIPECAST=lost), self.assertLogs("wipecast", "WARNING") as logs:
            for cents in range(3):
                Product(pk=self.tea.pk, cents=cents).save()
                self.assertEqual(self.price(), cents)
            self.assertEqual([record.code for record in logs.records], ["no_answer"])

    def test_bad_settings_are_named(self):
        self.assertRaisesRegex(ImproperlyConfigured, "Offer", cached, Offer)
        for given, word in [({"BORKER": ""}, "BORKER"), ({"MODELS": {"shop.Tea": {}}}, "shop.Tea"),
                            ({"MODELS": ["shop.Product"]}, "dict"), ({"MODELS": {"shop.Day": {}}}, "primary key"),
                            ({"MODELS": {"shop.Product": None}}, "dict"), ({"DURABLE": True}, "only one"),
                            ({"MODELS": {"shop.Product": {"ttl": 5}}}, "TTL")]:
            with self.assertRaisesRegex(ImproperlyConfigured, word), override_settings(WIPECAST=given):
                pass
        self.assertIsInstance(node(), wipecast.Broadcaster)
