import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Another JVM, which a test talks to by lines. */
final class Jvm implements AutoCloseable {
    static final String CLASS_PATH = System.getProperty("java.class.path");

    final Process process;

    Jvm(Path folder, String classPath, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(System.getProperty("java.home") + "/bin/java",
                "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "--enable-native-access=ALL-UNNAMED", "-cp", classPath));
        command.addAll(List.of(arguments));
        process = new ProcessBuilder(command).directory(folder.toFile()).redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
    }

    /** Null at the end of its output. */
    String line() throws Exception {
        return Cluster.await(Cluster.inThread(process.inputReader()::readLine));
    }

    String ask(String line) throws Exception {
        process.outputWriter().append(line).append('\n').flush();
        return line();
    }

    int status() throws InterruptedException {
        assertTrue(process.waitFor(Cluster.PATIENCE.toSeconds(), TimeUnit.SECONDS), "it did not exit");
        return process.exitValue();
    }

    @Override
    public void close() {
        process.destroyForcibly();
    }
}
