import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.wipecast.Action;
import org.wipecast.Broadcaster;
import org.wipecast.Code;
import org.wipecast.Event;
import org.wipecast.Listener;
import org.wipecast.Receipt;
import org.wipecast.Reset;
import org.wipecast.Subscription;
import org.wipecast.Ticket;
import org.wipecast.WipecastException;
import org.wipecast.testing.TestBroker;

/** Kylin's model of listeners, and handlers. */
final class ListenerTest extends Cluster {
    private final List<String> heard = new CopyOnWriteArrayList<>();

    private class Recorder implements Listener {
        private final String name;

        Recorder(String name) {
            this.name = name;
        }

        @Override
        public void onEntityChange(Broadcaster from, Event event) {
            heard.add(name + " " + event.action() + " " + event.key());
        }

        @Override
        public void onProjectSchemaChange(Broadcaster from, String project) {
            heard.add(name + " schema " + project);
        }

        @Override
        public void onProjectDataChange(Broadcaster from, String project) {
            heard.add(name + " data " + project);
        }

        @Override
        public void onProjectAclChange(Broadcaster from, String project) {
            heard.add(name + " acl " + project);
        }

        @Override
        public void onClearAll(Broadcaster from) {
            heard.add(name + " all");
        }

        @Override
        public void onReset(Broadcaster from, Reset reset) {
            heard.add(name + " reset " + reset.entity());
        }
    }

    private void register(Listener listener) throws Exception {
        assertTrue(node.registerListener(listener, "cube"));
        assertTrue(await(node.whenFresh(PATIENCE)));
        heard.clear();
    }

    @Test
    void eachKindOfEventReachesItsMethod() throws Exception {
        register(new Recorder("a"));
        settle(writer.announce("cube", Action.DROP, "sales"));
        for (String entity : List.of("project_schema", "project_data", "project_acl")) {
            settle(writer.announce(entity, Action.UPDATE, "shop"));
        }
        settle(writer.announceReset("cube"));
        assertEquals(List.of("a DROP sales", "a schema shop", "a data shop", "a acl shop", "a reset cube"), heard);
    }

    @Test
    void aStaticListenerComesLastAndSurvivesAll() throws Exception {
        Listener normal = new Recorder("normal");
        assertTrue(node.registerStaticListener(new Recorder("static"), "cube"));
        register(normal);
        assertFalse(node.registerListener(normal, "cube"));
        node.notifyNonStatic("cube", Action.CREATE, 1);
        settle(writer.announce("all", Action.UPDATE, "all"));
        settle(writer.announce("cube", Action.UPDATE, 2));
        assertEquals(List.of("normal CREATE 1", "normal all", "static all", "static UPDATE 2"), heard);
        assertFalse(node.unregisterListener(normal));
    }

    @Test
    void aListenerThatRegistersAgainDuringAllMissesNothing() throws Exception {
        register(new Recorder("a") {
            @Override
            public void onClearAll(Broadcaster from) {
                heard.add("again " + from.registerListener(this, "cube"));
            }
        });
        for (int round = 0; round < 2; round++) {
            settle(writer.announce("all", Action.UPDATE, "all"));
            settle(writer.announce("cube", Action.UPDATE, round));
        }
        assertEquals(List.of("again true", "a UPDATE 0", "again true", "a UPDATE 1"), heard);
    }

    @Test
    void aListenerMayNotifyAndTheOthersRunBeforeThatReturns() throws Exception {
        register(new Recorder("a") {
            @Override
            public void onEntityChange(Broadcaster from, Event event) {
                from.notifyProjectSchema("shop");
                heard.add("returned");
            }
        });
        settle(writer.announce("cube", Action.UPDATE, "sales"));
        assertEquals(List.of("a schema shop", "returned"), heard);
    }

    @Test
    void notifyThrowsWhatAListenerThrewAndStillCallsTheOthers() throws Exception {
        RuntimeException error = new IllegalStateException("no \ud83d\ude00\nmetadata");
        register(new Recorder("a") {
            @Override
            public void onEntityChange(Broadcaster from, Event event) {
                throw error;
            }
        });
        register(new Recorder("b"));
        assertSame(error, assertThrows(RuntimeException.class, () -> node.notify("cube", Action.UPDATE, 1)));
        assertEquals(List.of("b UPDATE 1"), heard);
    }

    @Test
    void aReceiptWaitsForTheHandler() throws Exception {
        CompletableFuture<Event> called = new CompletableFuture<>();
        CompletableFuture<Void> release = new CompletableFuture<>();
        node.on("cube", event -> {
            called.complete(event);
            await(release);
        }, reset -> { });
        Ticket ticket = writer.announce("cube", Action.UPDATE, "sales");
        assertEquals("writer", await(called).origin());
        assertFalse(ticket.awaitAccepted(PATIENCE).settled());
        release.complete(null);
        assertEquals(1, settle(ticket).applied());
    }

    @Test
    void aHandlerThatWaitsForAReceiptGetsAnErrorAndNoDeadlock() throws Exception {
        CompletableFuture<Object> outcome = new CompletableFuture<>();
        node.on("cube", event -> {
            try {
                outcome.complete(node.announce("table", Action.UPDATE, 1).thenApply(it -> it).join());
            } catch (WipecastException error) {
                outcome.complete(error);
            }
        }, reset -> { });
        settle(writer.announce("cube", Action.UPDATE, 1));
        assertEquals(Code.USAGE, assertInstanceOf(WipecastException.class, await(outcome)).code());
    }

    @Test
    void aClosedSubscriptionHearsNoMore() throws Exception {
        try (Subscription subscription = node.watch(List.of("cube"), event -> heard.add(event.key()), reset -> { })) {
            eventually(subscription::fresh);
            settle(writer.announce("cube", Action.UPDATE, "before"));
        }
        settle(writer.announce("cube", Action.UPDATE, "after"));
        assertEquals(List.of("before"), heard);
        assertRefused(Code.INVALID_INPUT, "resets", () -> node.on("cube", event -> { }, null));
    }

    @Test
    void aDurableListenerBeginsWithAResetIsAbsentOnceClosedAndResumes() throws Exception {
        // A durable node stays in the receipts of the built-in entities, so it gets a broker of its own.
        try (TestBroker own = TestBroker.start(); Broadcaster announcer = own.join("writer")) {
            Broadcaster.Builder edge =
                    Broadcaster.builder().broker(own.address()).name("edge").durable(true).collapseAfter(100);
            try (Broadcaster first = edge.build()) {
                first.on("page", event -> heard.add(event.key()), reset -> heard.add("reset"));
                assertTrue(await(first.whenFresh(PATIENCE)));
            }
            List<Receipt.Straggler> late = settle(announcer.announce("page", Action.UPDATE, "missed")).stragglers();
            assertEquals(List.of("edge true"), late.stream().map(one -> one.node() + " " + one.absent()).toList());
            try (Broadcaster second = edge.build()) {
                second.on("page", event -> heard.add(event.key()), reset -> heard.add("reset"));
                eventually(() -> heard.size() > 1);
            }
            assertEquals(List.of("reset", "missed"), heard);
        }
    }

    @Test
    void anErrorNamesAnOptionAsTheBuilderDoes() {
        assertRefused(Code.INVALID_INPUT, "collapseAfter cannot", Broadcaster.builder().collapseAfter(-1)::build);
        assertRefused(Code.INVALID_INPUT, "ttl cannot", node.cache("page").ttl(Duration.ofSeconds(-1))::build);
    }
}
