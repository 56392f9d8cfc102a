import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.jdi.Bootstrap;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.connect.AttachingConnector;
import com.sun.jdi.connect.Connector;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.wipecast.Action;
import org.wipecast.Broadcaster;
import org.wipecast.Cache;
import org.wipecast.Receipt;
import org.wipecast.WipecastException;
import org.wipecast.testing.TestBroker;

/** The package as a guest in another JVM. */
final class ProcessTest extends Cluster {
    private static final Duration LEASE = Duration.ofSeconds(2);

    @TempDir
    Path folder;

    /** For each line, it reads key 1 with that line as the row. It never closes its node. */
    static final class Reader {
        public static void main(String[] args) throws Exception {
            Broadcaster node;
            try {
                node = Broadcaster.builder().broker(args[0]).build();
            } catch (WipecastException error) {
                System.out.println(error.getMessage());
                return;
            }
            Cache<String> cache = node.<String>cache("product").build();
            System.out.println(node.whenFresh(Duration.ofSeconds(30)).get() ? "ready" : "not fresh");
            new BufferedReader(new InputStreamReader(System.in)).lines()
                    .forEach(row -> System.out.println(cache.get(1, key -> row)));
        }
    }

    private Jvm reader(String option, TestBroker of) throws Exception {
        return new Jvm(folder, Jvm.CLASS_PATH, option, Reader.class.getName(), of.address());
    }

    private static VirtualMachine attach(String announcement) throws Exception {
        AttachingConnector connector = Bootstrap.virtualMachineManager().attachingConnectors().stream()
                .filter(one -> one.name().equals("com.sun.jdi.SocketAttach")).findFirst().orElseThrow();
        Map<String, Connector.Argument> arguments = connector.defaultArguments();
        arguments.get("hostname").setValue("127.0.0.1");
        arguments.get("port").setValue(announcement.substring(announcement.lastIndexOf(' ') + 1));
        return connector.attach(arguments);
    }

    /** A debugger stops every Java thread, as a long collection does. */
    @Test
    void withEveryJavaThreadStoppedForThreeLeasesTheNodeAppliesEventsAndItsNextReadIsNew() throws Exception {
        try (TestBroker quick = TestBroker.start("--lease", LEASE.toSeconds() + "s");
             Broadcaster announcer = quick.join("writer");
             Jvm jvm = reader("-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:0", quick)) {
            VirtualMachine debugged = attach(jvm.line());
            assertEquals("ready", jvm.line());
            // The broker's first lease is not to be timed.
            settle(announcer.announce("product", Action.UPDATE, 1));
            assertEquals("old", jvm.ask("old"));
            assertEquals("old", jvm.ask("new"));
            debugged.suspend();
            List<Double> millis = new ArrayList<>();
            for (long began = System.nanoTime(); System.nanoTime() - began < 3 * LEASE.toNanos();) {
                long sent = System.nanoTime();
                Receipt receipt = settle(announcer.announce("product", Action.UPDATE, 1));
                millis.add((System.nanoTime() - sent) / 1e6);
                assertEquals(1, receipt.applied(), receipt::toString);
                Thread.sleep(50);
            }
            debugged.resume();
            assertEquals("new", jvm.ask("new"));
            millis.sort(null);
            System.out.printf("%d receipts with Java stopped: median %.1f ms, longest %.1f ms%n", millis.size(),
                    millis.get(millis.size() / 2), millis.get(millis.size() - 1));
        }
    }

    @Test
    void onSigtermTheNodeSaysGoodbyeAndLeavesNoFile() throws Exception {
        try (Jvm jvm = reader("-Djava.io.tmpdir=" + folder, broker)) {
            assertEquals("ready", jvm.line());
            assertEquals(1, settle(writer.announce("product", Action.UPDATE, 1)).applied());
            jvm.process.toHandle().destroy();
            assertEquals(143, jvm.status());
            assertEquals(List.of(), settle(writer.announce("product", Action.UPDATE, 1)).stragglers());
        }
        try (Stream<Path> files = Files.list(folder)) {
            assertEquals(List.of(), files.toList());
        }
    }

    @Test
    void aLibraryThatCannotBeLoadedIsExplained() throws Exception {
        Map<String, String> causes = Map.of("-Djava.io.tmpdir=" + folder.resolve("absent"), "java.io.tmpdir",
                "-Dos.arch=sparc", "no native library for linux-sparc");
        for (Map.Entry<String, String> cause : causes.entrySet()) {
            try (Jvm jvm = reader(cause.getKey(), broker)) {
                String message = jvm.line();
                assertTrue(message.contains(cause.getValue()), message);
            }
        }
    }
}
