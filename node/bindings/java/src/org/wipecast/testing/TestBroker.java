package org.wipecast.testing;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.wipecast.Broadcaster;

/**
 * A throw-away {@code wipecast-broker} for tests, with a memory store and free ports on loopback. The program is
 * {@code $WIPECAST_BROKER_PROGRAM}, or else found on the PATH. It ends with this JVM, even if that is killed.
 * Like any broker it settles no receipt during its first lease, which is 1 s, so share one between tests.
 */
public final class TestBroker implements AutoCloseable {
    /** The shell becomes the broker, and leaves a child that kills it when this JVM's end of the pipe closes. */
    private static final String TETHER = "exec 3<&0; { read -r _ <&3; kill -9 $$; } >/dev/null 2>&1 & exec \"$@\" 3<&-";
    /** A flag overrides each of these. */
    private static final Map<String, String> DEFAULTS = Map.of(
            "WIPECAST_BROKER_STORE", "memory",
            "WIPECAST_BROKER_LISTEN", "tcp://127.0.0.1:0",
            "WIPECAST_BROKER_HTTP", "off",
            "WIPECAST_BROKER_LEASE", "1s");
    private static final Pattern LISTENING = Pattern.compile("listening on (\\S+), events on");
    private static final long START_SECONDS = 30;

    private final Process process;
    private final String address;

    private TestBroker(Process process, String address) {
        this.process = process;
        this.address = address;
    }

    /** Returns when the broker listens. {@code flags} are the broker's own, such as {@code "--lease", "3s"}. */
    public static TestBroker start(String... flags) throws IOException, InterruptedException {
        String program = System.getenv().getOrDefault("WIPECAST_BROKER_PROGRAM", "wipecast-broker");
        List<String> command = new ArrayList<>(List.of("/bin/sh", "-c", TETHER, "sh", program));
        command.addAll(List.of(flags));
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().keySet().removeIf(name -> name.startsWith("WIPECAST_BROKER_"));
        builder.environment().putAll(DEFAULTS);
        Process process = builder.start();
        CompletableFuture<String> address = new CompletableFuture<>();
        Thread reader = new Thread(() -> read(process, address), "wipecast-test-broker");
        reader.setDaemon(true);
        reader.start();
        try {
            return new TestBroker(process, address.get(START_SECONDS, TimeUnit.SECONDS));
        } catch (ExecutionException | TimeoutException error) {
            process.destroyForcibly();
            throw new IOException(program + " did not start; install it, or name it in WIPECAST_BROKER_PROGRAM: "
                    + (error.getCause() == null ? "it was silent" : error.getCause().getMessage()), error);
        } catch (InterruptedException error) {
            process.destroyForcibly();
            throw error;
        }
    }

    /** It reads to the end, so that the broker never waits on a full pipe. */
    private static void read(Process process, CompletableFuture<String> address) {
        try (BufferedReader output = process.inputReader(StandardCharsets.UTF_8)) {
            List<String> lines = new ArrayList<>();
            for (String line = output.readLine(); line != null; line = output.readLine()) {
                Matcher found = LISTENING.matcher(line);
                if (found.find()) {
                    address.complete(found.group(1));
                    output.transferTo(Writer.nullWriter());
                }
                lines.add(line);
            }
            address.completeExceptionally(new IOException(String.join("\n", lines)));
        } catch (IOException error) {
            address.completeExceptionally(error);
        }
    }

    /** For {@link Broadcaster.Builder#broker}. */
    public String address() {
        return address;
    }

    /** Makes a node of this broker. */
    public Broadcaster join(String name) {
        return Broadcaster.builder().broker(address).name(name).build();
    }

    /** Kills the broker. Its nodes stop being fresh within a lease. */
    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
