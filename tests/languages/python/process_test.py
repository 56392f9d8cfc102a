"""Forks, exits, signals and gevent, each in a process of its own."""

import importlib.util
import os
import signal
import socket
import unittest
from unittest import mock

import wipecast
import wipecast.testing
from cases import PATIENCE, Case, eventually


class Forks(Case):
    def test_a_child_is_a_new_node_with_nothing_of_its_parents(self):
        self.assertEqual(self.output_of("""
            import os, sys, wipecast
            node = wipecast.Broadcaster(BROKER)
            cache, closed = wipecast.Cache(node, ENTITY), wipecast.Cache(node, ENTITY)
            closed.close()
            node.wait_fresh()
            read, version, name = cache.cached(lambda key: version), "parent", node.name
            read("a")
            if os.fork() == 0:
                version = "child"
                print(read("a"), node.wait_fresh(), node.name != name, closed.get("a", str), closed.fresh())
                read("a")
                version = "later"
                print(read("a"), cache.invalidate("b").wait().applied)
                sys.exit()
            version = "unread"
            print(os.wait()[1], read("a"), cache.invalidate("b").wait().stragglers)
        """), ["child True True a False", "child 2", "0 parent ()"])

    def test_a_child_that_never_calls_the_node_has_each_listener_reset(self):
        self.assertEqual(self.output_of("""
            import os, queue, sys, time, wipecast
            from wipecast._subscription import Subscription
            node = wipecast.Broadcaster(BROKER)
            for number in range(2):
                node.on(ENTITY, lambda event: None, lambda reset, number=number: resets.put(number))
            resets = queue.Queue()
            # The broker confirms the first before the second registers, as it may by chance.
            rejoin = Subscription._rejoin
            Subscription._rejoin = lambda self, session: (rejoin(self, session), time.sleep(0.1))
            if os.fork() == 0:
                print(sorted([resets.get(timeout=20), resets.get(timeout=20)]))
                print(node.announce(ENTITY, "update", 1).wait().applied, resets.empty())
                sys.exit()
            os.wait()
        """), ["[0, 1]", "2 True"])

    def test_a_durable_name_and_its_listeners_stay_with_the_parent(self):
        self.assertEqual(self.output_of(f"""
            import logging, logging.handlers, os, queue, sys, wipecast
            node = wipecast.Broadcaster({self.own_broker().address!r}, name="edge", durable=True)
            keys, logged = [], queue.Queue()
            subscription = node.on(ENTITY, lambda event: keys.append(event.key), lambda _: None)
            logging.getLogger("wipecast").addHandler(logging.handlers.QueueHandler(logged))
            node.wait_fresh()
            if os.fork() == 0:
                while "stay with the parent" not in logged.get(timeout=20).message:
                    pass
                print(node.name == "edge", subscription.fresh())
                receipt = node.announce(ENTITY, "update", "child").wait(20)
                print(receipt.applied, receipt.stragglers, keys)
                try:
                    node.on(ENTITY, print, print)
                except wipecast.UsageError as error:
                    print("after the fork" in str(error))
                sys.exit()
            print(os.wait()[1], node.announce(ENTITY, "update", "parent").wait(20).applied, keys)
        """), ["False False", "1 () []", "True", "0 1 ['child', 'parent']"])

    def test_a_child_of_multiprocessing_sends_what_it_and_its_threads_announced(self):
        keys = []
        self.node().on(self.entity, lambda event: keys.append(event.key), lambda _: None)
        self.output_of("""
            import multiprocessing, subprocess, threading, wipecast
            node = wipecast.Broadcaster(BROKER)
            node.on("elsewhere", print, lambda _: None)
            def write():
                node.announce(ENTITY, "update", "target")
                threading.Timer(0.1, node.announce, [ENTITY, "update", "thread"]).start()
            child = multiprocessing.get_context("fork").Process(target=write)
            child.start()
            child.join()
            subprocess.run(["true"], preexec_fn=lambda: None, check=True)
        """)
        eventually(lambda: keys == ["target", "thread"])
        self.assertEqual(self.node().announce("elsewhere", "update", 1).wait(PATIENCE).stragglers, ())

    def test_a_child_of_each_start_method_sends_all_and_says_goodbye(self):
        keys, methods = [], ["fork", "forkserver", "spawn"]
        self.node().on(self.entity, lambda event: keys.append(event.key), lambda _: None)
        self.output_of(f"""
            import multiprocessing
            work = '''if True:
                import threading, wipecast
                node = wipecast.Broadcaster(BROKER)
                node.on(ENTITY + "-other", print, lambda _: None)
                threading.Timer(0.05, node.announce, [ENTITY, "update", method]).start()
            '''
            for method in {methods}:
                names = dict(BROKER=BROKER, ENTITY=ENTITY, method=method)
                child = multiprocessing.get_context(method).Process(target=exec, args=(work, names))
                child.start()
                child.join()
        """)
        eventually(lambda: keys == methods)
        self.assertEqual(self.node().announce(f"{self.entity}-other", "update", 1).wait(PATIENCE).stragglers, ())


class Exits(Case):
    def test_exit_is_quiet_with_threads_in_every_wait_and_sends_what_a_handler_announces(self):
        keys = []
        self.node().on(self.entity, lambda event: keys.append(event.key), lambda _: None)
        self.output_of("""
            import atexit, threading, time
            atexit.register(lambda: node.announce(ENTITY, "update", "last"))
            import wipecast
            node = wipecast.Broadcaster(BROKER)
            cache = wipecast.Cache(node, "elsewhere")
            def spin(_):
                while True:
                    time.sleep(0.0001)
            def write():
                while True:
                    node.announce("nowhere", "update", 1).wait_accepted()
            for target in (lambda: cache.get("a", spin), lambda: cache.get("a", spin), write):
                threading.Thread(target=target, daemon=True).start()
            while cache.stats().misses + cache.stats().bypasses < 2:
                time.sleep(0.001)
        """)
        eventually(lambda: keys == ["last"])

    def test_ctrl_c_ends_each_wait_and_other_threads_run_meanwhile(self):
        self.assertEqual(self.output_of("""
            import os, signal, threading, time, uuid, wipecast
            signal.signal(signal.SIGINT, signal.default_int_handler)
            def lonely():
                return wipecast.Broadcaster(f"ipc://@{uuid.uuid4()}", drain_timeout=0)
            node = lonely()
            ticket = node.announce(ENTITY, "update", 1)
            cache = wipecast.Cache(wipecast.Broadcaster(BROKER), ENTITY)
            loading = threading.Event()
            def load(_):
                loading.set()
                time.sleep(99)
            threading.Thread(target=cache.get, args=("a", load), daemon=True).start()
            loading.wait()
            for wait in (ticket.wait, ticket.wait_accepted, node.wait_fresh, lambda: cache.get("a", str),
                         lambda: wipecast.Cache(lonely(), ENTITY), lambda: lonely().on(ENTITY, id, id),
                         lambda: node.close(99)):
                try:
                    threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
                    wait()
                except KeyboardInterrupt:
                    print("interrupted")
            os._exit(0)
        """), ["interrupted"] * 7)


@unittest.skipUnless(importlib.util.find_spec("gevent"), "this Python has no gevent")
class Gevent(Case):
    def test_greenlets_share_loads_and_wait_for_receipts_on_both_sides_of_a_fork(self):
        self.assertEqual(self.output_of("""
            from gevent import monkey
            monkey.patch_all()
            import gevent, os, sys, wipecast
            node = wipecast.Broadcaster(BROKER)
            cache = wipecast.Cache(node, ENTITY)
            node.on(ENTITY, lambda event: gevent.sleep(0.01), id)
            def work():
                node.wait_fresh()
                loads = []
                reads = [gevent.spawn(cache.get, "a", lambda key: loads.append(gevent.sleep(0.05))) for _ in range(20)]
                gevent.joinall(reads, raise_error=True)
                print(len(loads), cache.invalidate("a").wait().applied)
            work()
            if (child := os.fork()) == 0:
                work()
                sys.exit()
            os.waitpid(child, 0)
            node.close()
        """), ["1 1", "1 2"])


class TestingBroker(Case):
    def test_it_ends_with_a_killed_process(self):
        process = self.start("""
            import time, wipecast.testing
            broker = wipecast.testing.Broker()
            print(broker.address.rpartition(":")[2])
            time.sleep(99)
        """)
        port = int(process.stdout.readline())

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        self.assertTrue(listens())
        process.send_signal(signal.SIGKILL)
        eventually(lambda: not listens())

    def test_it_says_why_it_cannot_start(self):
        self.assertRaisesRegex(wipecast.Unavailable, "unknown flag", wipecast.testing.Broker, "--no-such-flag")
        with mock.patch.dict(os.environ, WIPECAST_BROKER_PROGRAM="/no/such/program"):
            self.assertRaisesRegex(wipecast.Unavailable, "/no/such/program", wipecast.testing.Broker)
