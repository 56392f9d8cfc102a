import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.JarFile;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The jar that is distributed, alone in a folder outside the checkout. */
final class InstallTest extends Cluster {
    @Test
    void itRunsTheExampleOfItsOwnReadmeAndMatchesItsPom(@TempDir Path folder) throws Exception {
        String distributed = System.getenv("DISTRIBUTED");
        Path copy = Files.copy(Path.of(distributed + ".jar"), folder.resolve("wipecast.jar"));
        try (JarFile jar = new JarFile(copy.toFile())) {
            byte[] readme = jar.getInputStream(jar.getEntry("META-INF/README.md")).readAllBytes();
            Files.writeString(folder.resolve("Shop.java"),
                    ManualTest.examples(new String(readme, StandardCharsets.UTF_8)).get(0));
            assertEquals(jar.getManifest().getMainAttributes().getValue("Implementation-Version"),
                    DocumentBuilderFactory.newInstance().newDocumentBuilder()
                            .parse(Path.of(distributed + ".pom").toFile())
                            .getElementsByTagName("version").item(0).getTextContent());
        }
        try (Jvm jvm = new Jvm(folder, "wipecast.jar", "Shop.java", broker.address())) {
            assertEquals(List.of("8", "true", "9"), List.of(jvm.line(), jvm.line(), jvm.line()));
            assertEquals(0, jvm.status());
        }
    }
}
