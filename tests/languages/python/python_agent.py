"""The agent of the Python package. The protocol is in ../agent.py."""

import asyncio
import ctypes
import dataclasses
import itertools
import logging
import os
import queue
import sys
import threading

import wipecast


class LoaderError(Exception):
    pass


def say(*words):
    with output:
        data = ("\t".join(map(str, words)) + "\n").encode()
        while data:
            data = data[os.write(1, data):]


class Diagnostics(logging.Handler):
    def emit(self, record):
        say("diagnostic", "-", record.code)


def say_error(task, error):
    say("error", task, str(error) if type(error) is LoaderError else f"code:{getattr(error, 'code', repr(error))}")


def guarded(task, function, *arguments):
    try:
        function(*arguments)
    except Exception as error:
        say_error(task, error)


def in_background(task, function):
    threading.Thread(target=guarded, args=(task, function), daemon=True).start()


class Read:
    """One task's read, and the orders for its loader."""

    def __init__(self, task, cache, keys, many):
        self.task, self.cache, self.keys, self.many = task, cache, keys, many
        reads[task] = self

    def obey(self, order, words, keys):
        """Any order but `nest`. Returns the loader's result, once there is one."""
        load = wipecast.current_load()
        if order == "depend":
            load.depends_on(*words)
        elif order == "dont_store":
            load.dont_store()
        elif order == "bytes":
            load.bytes(int(words[0]))
        elif order == "throw":
            raise LoaderError(words[0])
        else:
            return {key: value for key, value in zip(keys, words) if value} if self.many else words[0]
        return None

    def argument(self):
        return self.keys if self.many else self.keys[0]

    def tell(self, found):
        say("value", self.task, *([found.get(key, "") for key in self.keys] if self.many else [found]))


class BlockingRead(Read):
    def __init__(self, *arguments):
        self.orders = queue.SimpleQueue()
        super().__init__(*arguments)

    def order(self, *order):
        self.orders.put(order)

    def load(self, wanted):
        keys = wanted if self.many else [wanted]
        say("loading", self.task, *keys)
        while True:
            order, words = self.orders.get()
            if order == "nest":
                BlockingRead(words[0], words[1], words[2:], False).run()
            elif (result := self.obey(order, words, keys)) is not None:
                return result

    def run(self):
        cache = caches[self.cache]
        try:
            self.tell((cache.get_many if self.many else cache.get)(self.argument(), self.load))
        except Exception as error:
            say_error(self.task, error)
        finally:
            reads.pop(self.task, None)


class AsyncRead(Read):
    def __init__(self, *arguments):
        self.orders = asyncio.Queue()
        super().__init__(*arguments)

    def order(self, *order):
        loop.call_soon_threadsafe(self.orders.put_nowait, order)

    async def load(self, wanted):
        keys = wanted if self.many else [wanted]
        say("loading", self.task, *keys)
        while True:
            order, words = await self.orders.get()
            if order == "nest":
                await AsyncRead(words[0], words[1], words[2:], False).run()
            elif (result := self.obey(order, words, keys)) is not None:
                return result

    async def run(self):
        cache = caches[self.cache]
        self.running = asyncio.current_task()
        try:
            self.tell(await (cache.aget_many if self.many else cache.aget)(self.argument(), self.load))
        except asyncio.CancelledError:
            say("cancelled", self.task)
            raise
        except Exception as error:
            say_error(self.task, error)
        finally:
            reads.pop(self.task, None)

    async def cancel(self):
        self.running.cancel()


def make_cache(name, entity, *words):
    given = dict(word.split("=", 1) for word in words)
    options = {option: int(given[option]) for option in ("max_entries", "max_bytes", "max_loads") if option in given}
    cache = wipecast.Cache(node, entity, depends_on=given["depends_on"].split(",") if "depends_on" in given else (),
                           ttl=int(given.get("ttl_ms", 0)) / 1000, **options)
    cache.verify(float(given.get("verify", 0)))
    caches[name] = cache
    node.wait_fresh(5)
    say("ready", name)


def listen(task, entity, failures):
    events = itertools.count()

    def on_event(event):
        say("event", task, event.action, event.key)
        if next(events) < int(failures):
            raise LoaderError("the listener fails")

    node.on(entity, on_event, lambda _: say("reset", task))
    node.wait_fresh(5)
    say("ready", task)


def follow(task, ticket):
    ticket.on_done(lambda got: say("receipt", task, got.state, got.applied, len(got.stragglers), got.code))


def close(task):
    node.close()
    say("closed", task)


def obey(command, task, *words):
    if command in ("get", "get_many"):
        in_background(task, BlockingRead(task, words[0], words[1:], command == "get_many").run)
    elif command in ("aget", "aget_many"):
        asyncio.run_coroutine_threadsafe(AsyncRead(task, words[0], words[1:], command == "aget_many").run(), loop)
    elif command in ("depend", "dont_store", "bytes", "nest", "return", "throw"):
        if read := reads.get(task):
            read.order(command, words)
    elif command == "cancel":
        asyncio.run_coroutine_threadsafe(reads[task].cancel(), loop)
    elif command == "peek":
        say("value", task, caches[words[0]].peek(words[1], ""))
    elif command == "stats":
        say("stats", task, *dataclasses.astuple(caches[words[0]].stats()))
    elif command == "invalidate":
        follow(task, caches[words[0]].invalidate(words[1]))
    elif command == "sync":
        follow(task, node.sync(*words))
    elif command == "block":
        say("blocking", task)
        ctypes.PyDLL(None).usleep(int(words[0]) * 1000)  # PyDLL keeps the GIL.
        say("unblocked", task)
    else:
        slow = {"cache": make_cache, "listen": listen, "close": close}[command]
        in_background(task, lambda: slow(task, *words))


output = threading.Lock()
caches, reads = {}, {}
logging.getLogger("wipecast").addHandler(Diagnostics(logging.WARNING))
loop = asyncio.new_event_loop()
threading.Thread(target=loop.run_forever, daemon=True).start()
key_files = os.environ["WIPECAST_AGENT_KEYS"].split(":") if os.environ.get("WIPECAST_AGENT_KEYS") else (None, None)
node = wipecast.Broadcaster(sys.argv[1], name=sys.argv[2], secret_key_file=key_files[0], broker_key_file=key_files[1])
say("ready", "-")
for line in sys.stdin.buffer:
    said = line.decode().removesuffix("\n").split("\t")
    guarded(said[1], obey, *said)
