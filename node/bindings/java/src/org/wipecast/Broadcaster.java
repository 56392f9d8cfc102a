package org.wipecast;

import java.lang.ref.Reference;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/**
 * One node of the cluster: it announces events, and routes those of its entities to its caches and listeners. It
 * connects in the background, so it may start before the broker, and it reconnects by itself.
 *
 * <p>A node that is not closed does not keep the JVM alive, and sends what was announced when that exits. One that
 * nothing refers to, and that has no listener and no open receipt, closes itself. Its diagnostics go to the
 * {@code System.Logger} "org.wipecast".
 */
public final class Broadcaster implements AutoCloseable {
    private static final long DRAIN_TIMEOUT = -1;

    final Handle handle;
    final Values values;
    final NoticeQueue queue;
    final Dispatcher dispatcher;
    final Executor callbacks;

    private final Listeners listeners;
    private final Receipts receipts;

    private Broadcaster(Builder builder) {
        NativeLibrary.load();
        Threads threads = new Threads();
        Handle node = new Handle(builder.options.make(Native::nodeNew), Native::nodeFree);
        handle = node;
        values = new Values(node);
        callbacks = threads.callbacks();
        listeners = new Listeners(node, threads);
        dispatcher = listeners.dispatcher;
        Reports reports = new Reports(threads, builder.onFreshness, builder.onFailure);
        queue = new NoticeQueue(node, threads, dispatcher, reports, values);
        receipts = new Receipts(queue, callbacks);
        CompletableFuture<Long> closed = queue.closed;
        Handle.CLEANER.register(this, () -> {
            if (!closed.isDone()) {
                Native.nodeBeginClose(node, DRAIN_TIMEOUT);
            }
        });
        queue.start();
    }

    /** With no options, a node connects to {@code tcp://127.0.0.1:7570}. */
    public static Builder builder() {
        return new Builder();
    }

    /** The label of this node in status, receipts and events. */
    public String name() {
        return Utf8.decode(Native.nodeName(handle));
    }

    /** Begins a cache of {@code entity}: {@code node.<Product>cache("product").maxEntries(100_000).build()}. */
    public <V> Cache.Builder<V> cache(String entity) {
        return new Cache.Builder<>(this, entity);
    }

    /** Queues an event for every subscribed node, this one included, and never waits. Write to your database first. */
    public Ticket announce(String entity, Action action, Object key) {
        return follow(entity, Native.nodeAnnounce(handle, Utf8.entity(entity), action.ordinal(), Utf8.key(key)));
    }

    /** Queues a reset of {@code entity} on every subscribed node. */
    public Ticket announceReset(String entity) {
        return follow(entity, Native.nodeAnnounceReset(handle, Utf8.entity(entity)));
    }

    /** Call it after a commit to guarded entities. Once the receipt has settled, no cache returns an older value. */
    public Ticket sync(String... entities) {
        long address = Native.nodeSync(handle, Utf8.entities(Arrays.asList(entities)));
        Ticket ticket = new Ticket(this, new NativeTicket(address));
        receipts.followAlone(ticket);
        return ticket;
    }

    private Ticket follow(String entity, long address) {
        Ticket ticket = new Ticket(this, new NativeTicket(address));
        receipts.follow(entity, ticket);
        return ticket;
    }

    /**
     * Hears one entity, to which an event of a built-in entity is a reset. Like each way of registering, it waits for
     * the broker, a lease at most, and every event that is accepted afterwards is delivered.
     */
    public Subscription on(String entity, Handler<Event> onEvent, Handler<Reset> onReset) {
        return listeners.subscribe(this, Native.LISTEN_ON, new byte[][] {Utf8.entity(entity)}, onEvent, onReset);
    }

    /** Hears {@code entities}, or every entity if there are none, and the built-in ones as plain events. */
    public Subscription watch(Collection<String> entities, Handler<Event> onEvent, Handler<Reset> onReset) {
        return listeners.subscribe(this, Native.LISTEN_WATCH, Utf8.entities(entities), onEvent, onReset);
    }

    /**
     * Registers for {@code entities} and the built-in ones, until an event of "all". Returns false, and changes
     * nothing, if the listener is registered already or the node is closed.
     */
    public boolean registerListener(Listener listener, String... entities) {
        return listeners.register(this, Native.LISTEN_NORMAL, Utf8.entities(Arrays.asList(entities)), listener);
    }

    /** The same, but it is called after the normal listeners, and survives "all". */
    public boolean registerStaticListener(Listener listener, String... entities) {
        return listeners.register(this, Native.LISTEN_STATIC, Utf8.entities(Arrays.asList(entities)), listener);
    }

    /** As {@link Subscription#close}. Returns false if it was not registered. */
    public boolean unregisterListener(Listener listener) {
        return listeners.unregister(listener);
    }

    /**
     * Delivers an event to this node alone, and returns when its listeners have run. It may be called from a listener.
     * If any throws, the others are still called, and there is no retry. The first exception is thrown here; a checked
     * one as the cause of a {@link WipecastException}.
     *
     * @throws java.util.concurrent.CancellationException if the thread is interrupted; the listeners still run
     */
    public void notify(String entity, Action action, Object key) {
        deliver(entity, action, key, true);
    }

    /** The same, leaving out the static listeners. */
    public void notifyNonStatic(String entity, Action action, Object key) {
        deliver(entity, action, key, false);
    }

    /** Notifies of "all". */
    public void notifyClearAll() {
        notify(BuiltIn.ALL, Action.UPDATE, BuiltIn.ALL);
    }

    /** Notifies of "project_schema". */
    public void notifyProjectSchema(String project) {
        notify(BuiltIn.PROJECT_SCHEMA, Action.UPDATE, project);
    }

    /** Notifies of "project_data". */
    public void notifyProjectData(String project) {
        notify(BuiltIn.PROJECT_DATA, Action.UPDATE, project);
    }

    /** Notifies of "project_acl". */
    public void notifyProjectAcl(String project) {
        notify(BuiltIn.PROJECT_ACL, Action.UPDATE, project);
    }

    private void deliver(String entity, Action action, Object key, boolean withStatic) {
        try {
            dispatcher.notify(queue, Utf8.entity(entity), action, Utf8.key(key), withStatic);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Whether the node subscribes to {@code entity}, and is fresh for it. */
    public boolean fresh(String entity) {
        return Native.nodeFresh(handle, Utf8.entity(entity));
    }

    /** True once the node is fresh for all that it subscribes to; false if it closes or the time passes first. */
    public CompletableFuture<Boolean> whenFresh(Duration timeout) {
        CompletableFuture<Boolean> fresh = new NodeFuture<>(this);
        queue.ask(tag -> Native.nodeOnFresh(handle, Threads.millis(timeout), tag),
                notice -> callbacks.execute(() -> fresh.complete(notice.code() == Code.NONE)));
        return fresh;
    }

    /**
     * Ends delivery, waits up to {@code drainTimeout} for what was announced to be sent, and leaves the cluster.
     * Afterwards every read goes to its loader, and new receipts say closed. If the thread is interrupted, this
     * returns, and closing goes on.
     */
    @Override
    public void close() {
        try {
            closeWithin(DRAIN_TIMEOUT);
        } catch (InterruptedException error) {
            Thread.currentThread().interrupt();
        }
    }

    /** The same, with its own timeout. Returns how many announcements the broker had not accepted. */
    public long close(Duration timeout) throws InterruptedException {
        return closeWithin(Threads.millis(timeout));
    }

    private long closeWithin(long timeoutMillis) throws InterruptedException {
        if (!queue.closed.isDone()) {
            Native.nodeBeginClose(handle, timeoutMillis);
        }
        listeners.clear();
        try {
            return queue.closed.get();
        } catch (ExecutionException error) {
            throw new IllegalStateException(error);
        }
    }

    /** A node's options. */
    public static final class Builder {
        private final Options options = new Options();
        private Consumer<Freshness> onFreshness = freshness -> { };
        private Consumer<Failure> onFailure = failure -> { };

        private Builder() { }

        /** The broker's address, or several with commas between, which are tried in turn. */
        public Builder broker(String address) {
            options.text("broker", address);
            return this;
        }

        /** A label, which may repeat unless the node is durable. By default it is the host name and the process id. */
        public Builder name(String name) {
            options.text("name", name);
            return this;
        }

        /** Where to get events, if the address that the broker gives cannot be reached from here. */
        public Builder events(String address) {
            options.text("events", address);
            return this;
        }

        /** For a broker with keys: this node's secret key, and the broker's public one. */
        public Builder keys(String secretKey, String brokerKey) {
            options.text("secret_key", secretKey);
            options.text("broker_key", brokerKey);
            return this;
        }

        /** The same, from the files that {@code wipecast keygen} writes. */
        public Builder keyFiles(Path secretKey, Path brokerKey) {
            options.text("secret_key_file", secretKey.toString());
            options.text("broker_key_file", brokerKey.toString());
            return this;
        }

        /** An observer gets events but holds no lease: it is never fresh, and no receipt waits for it. */
        public Builder observer(boolean observer) {
            options.number("observer", observer ? 1 : 0);
            return this;
        }

        /**
         * For a cache that outlives the process. The broker remembers the node by its {@link #name}, which one process
         * holds at a time. Its listeners resume after a restart, and until then receipts name it as absent.
         */
        public Builder durable(boolean durable) {
            options.number("durable", durable ? 1 : 0);
            return this;
        }

        /** Beyond this many events that wait for listeners, they become a reset. By default they never do. */
        public Builder collapseAfter(long count) {
            options.number("collapse_after", count);
            return this;
        }

        /** Beyond this many unsent events, they become a reset of their entity. */
        public Builder outboxEvents(long count) {
            options.number("outbox_events", count);
            return this;
        }

        /** The same, in bytes. */
        public Builder outboxBytes(long count) {
            options.number("outbox_bytes", count);
            return this;
        }

        /** Events that are received and not yet applied. Beyond this, the node fetches them later. */
        public Builder inboxBytes(long count) {
            options.number("inbox_bytes", count);
            return this;
        }

        /** How long closing, or the JVM's exit, waits for unsent events. It is 3 s by default. */
        public Builder drainTimeout(Duration time) {
            options.time("drain_timeout_ms", time);
            return this;
        }

        /** Called when freshness changes, on the thread that logs. A node begins unfresh, without a call. */
        public Builder onFreshness(Consumer<Freshness> callback) {
            onFreshness = Objects.requireNonNull(callback, "callback");
            return this;
        }

        /** Called, on the same thread, when one of this node's events was not delivered. */
        public Builder onFailure(Consumer<Failure> callback) {
            onFailure = Objects.requireNonNull(callback, "callback");
            return this;
        }

        /** Makes the node. An absent broker is no error. */
        public Broadcaster build() {
            return new Broadcaster(this);
        }
    }
}
