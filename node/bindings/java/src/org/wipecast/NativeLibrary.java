package org.wipecast;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Loads the library that is in the jar. It is no static initialiser, so that each attempt gets the whole error. */
final class NativeLibrary {
    private static boolean loaded;

    private NativeLibrary() { }

    static synchronized void load() {
        if (loaded) {
            return;
        }
        String platform = System.getProperty("os.name").toLowerCase(Locale.ROOT) + "-" + System.getProperty("os.arch");
        try (InputStream packed = NativeLibrary.class.getResourceAsStream("libwipecast-" + platform + ".so")) {
            if (packed == null) {
                throw new WipecastException(Code.UNSUPPORTED,
                        "this jar has no native library for " + platform + "; Wipecast needs Linux, and a jar built "
                        + "on this kind of processor");
            }
            loadCopy(packed);
        } catch (IOException | UnsatisfiedLinkError error) {
            throw new WipecastException(Code.UNAVAILABLE, "cannot load Wipecast's native library: " + error
                    + "; it needs ZeroMQ (apt-get install libzmq5), and a java.io.tmpdir that is writable and not "
                    + "mounted noexec", error);
        }
        loaded = true;
    }

    private static void loadCopy(InputStream packed) throws IOException {
        Path copy = Files.createTempFile("libwipecast", ".so").toAbsolutePath();
        try {
            try (OutputStream out = Files.newOutputStream(copy)) {
                packed.transferTo(out);
            }
            System.load(copy.toString());
        } finally {
            Files.delete(copy);
        }
    }
}
