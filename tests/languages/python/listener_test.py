"""Subscriptions, and a node's callbacks."""

import asyncio
import gc
import threading

import wipecast
from cases import PATIENCE, Case, broker, eventually, in_thread


def ignore(_):
    pass


class Listeners(Case):
    def test_a_subscription_outlives_its_handle_and_its_nodes(self):
        events = []
        wipecast.Broadcaster(broker().address).watch([self.entity], events.append, ignore)
        gc.collect()
        self.assertEqual(self.node(name="writer").announce(self.entity, "drop", 7).wait(PATIENCE).applied, 1)
        self.assertEqual(events, [wipecast.Event(self.entity, "drop", "7", 1, "writer", False)])

    def test_a_durable_listener_begins_with_a_reset_is_absent_once_closed_and_resumes(self):
        own, heard = self.own_broker(), []

        def join():
            node = own.node(name="edge", durable=True, collapse_after=100)
            self.addCleanup(node.close)
            node.on(self.entity, lambda event: heard.append(event.key), lambda _: heard.append("reset"))
            self.assertTrue(node.wait_fresh(PATIENCE))
            return node

        join().close()
        with own.node() as writer:
            receipt = writer.announce(self.entity, "update", "missed").wait(PATIENCE)
        self.assertEqual([(late.node, late.absent) for late in receipt.stragglers], [("edge", True)])
        join()
        eventually(lambda: len(heard) > 1)
        self.assertEqual(heard, ["reset", "missed"])

    def test_a_blocked_listener_delays_no_receipt_and_cancel_waits_for_it(self):
        node, began, release, order = self.node(), threading.Event(), threading.Event(), []

        def block(_):
            began.set()
            release.wait(PATIENCE)
            order.append("listener")

        subscription = node.on(self.entity, block, ignore)
        node.announce(self.entity, "update", 1)
        self.assertTrue(began.wait(PATIENCE))
        cancelled = in_thread(lambda: subscription.cancel() or order.append("cancel"))
        self.assertTrue(node.announce("elsewhere", "update", 1).wait(PATIENCE).settled)
        release.set()
        cancelled.result(PATIENCE)
        self.assertEqual((order, subscription.fresh()), (["listener", "cancel"], False))

    def test_a_listener_may_read_cancel_and_close_but_not_wait(self):
        node, release, seen = self.node(), threading.Event(), []
        cache = self.cache(node, "elsewhere")
        self.addCleanup(release.set)
        in_thread(cache.get, "a", lambda _: release.wait(PATIENCE))
        eventually(lambda: cache.stats().misses)

        def listen(_):
            seen.append(cache.get("a", lambda _: "own"))
            for wait in (cache.invalidate("b").wait, node.wait_fresh):
                try:
                    wait(PATIENCE)
                except wipecast.UsageError as error:
                    seen.append(error.code)
            seen.append(cache.invalidate("c").wait_accepted(PATIENCE).accepted)
            subscription.cancel()
            seen.append(node.close())

        subscription = node.on(self.entity, listen, ignore)
        node.announce(self.entity, "update", 1)
        eventually(lambda: len(seen) == 5)
        self.assertEqual(seen, ["own", "usage", "usage", True, 0])

    def test_a_listener_that_returns_a_ticket_is_called_once(self):
        node, derived = self.node(), []
        self.node().on(f"{self.entity}-derived", derived.append, ignore)
        node.on(self.entity, lambda event: node.announce(f"{self.entity}-derived", "update", event.key), ignore)
        receipt = node.announce(self.entity, "update", 1).wait(PATIENCE)
        self.assertEqual((receipt.applied, receipt.stragglers), (1, ()))
        self.assertEqual([event.key for event in eventually(lambda: derived)], ["1"])

    def test_a_callback_that_would_never_run_is_refused(self):
        async def unawaited(*_):
            pass

        node = self.node()
        for give in (node.announce(self.entity, "update", 1).on_done, lambda equal: self.cache(node).verify(1, equal),
                     lambda callback: self.node(on_freshness=callback),
                     lambda callback: self.node(on_failure=callback)):
            self.assertRaisesRegex(wipecast.InvalidType, "async", give, unawaited)
            self.assertRaisesRegex(wipecast.InvalidType, "function", give, 3)

    def test_an_async_listener_ends_on_its_loop_before_the_receipt_settles(self):
        node, seen = self.node(), []

        async def listen(event):
            await asyncio.sleep(0.05)
            with self.assertRaises(wipecast.UsageError):
                await node.announce("elsewhere", "update", 1)
            seen.append(asyncio.get_running_loop())

        async def main():
            node.on(self.entity, listen, ignore)
            receipt = await asyncio.wait_for(node.announce(self.entity, "update", 1), PATIENCE)
            self.assertEqual((receipt.applied, seen), (1, [asyncio.get_running_loop()]))

        asyncio.run(main())

    def test_a_failure_is_logged_with_its_traceback_and_told_to_the_writer(self):
        failures, changes = [], []
        writer = self.node(on_failure=failures.append, on_freshness=changes.append)
        cache = self.cache(writer, "elsewhere")
        self.node(name="broken").on(self.entity, lambda _: 1 / 0, ignore)
        with self.assertLogs("wipecast", "WARNING") as logs:
            receipt = writer.announce(self.entity, "update", 1).wait(PATIENCE)
        self.assertEqual([late.node for late in receipt.stragglers], ["broken"])
        self.assertIn(("listener_failed", ZeroDivisionError),
                      [(record.code, record.exc_info[0]) for record in logs.records if record.exc_info])
        failure = eventually(lambda: failures)[0]
        self.assertEqual((failure.node, failure.key), ("broken", "1"))
        self.assertIn("ZeroDivisionError", failure.reason)
        self.assertEqual(eventually(lambda: changes)[0].fresh, cache.fresh())
