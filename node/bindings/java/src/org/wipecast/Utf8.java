package org.wipecast;

import java.nio.charset.StandardCharsets;
import java.util.Collection;

/** Text for the native library. JNI's own strings are modified UTF-8, in which an emoji would be another key. */
final class Utf8 {
    private Utf8() { }

    /** Refuses a lone surrogate, which would otherwise become "?". */
    static byte[] encode(String text, String what) {
        if (text == null) {
            throw new WipecastException(Code.INVALID_INPUT, what + " is null");
        }
        for (int at = 0; at < text.length(); at += Character.charCount(text.codePointAt(at))) {
            if (Character.isSurrogate(text.charAt(at)) && Character.isBmpCodePoint(text.codePointAt(at))) {
                throw new WipecastException(Code.INVALID_INPUT, what + " has a lone surrogate at index " + at);
            }
        }
        return text.getBytes(StandardCharsets.UTF_8);
    }

    static byte[] key(Object key) {
        return encode(Keys.text(key), "the key");
    }

    static byte[] entity(String entity) {
        return encode(entity, "the entity");
    }

    static byte[][] entities(Collection<String> entities) {
        return entities.stream().map(Utf8::entity).toArray(byte[][]::new);
    }

    static String decode(byte[] bytes) {
        return bytes == null ? "" : new String(bytes, StandardCharsets.UTF_8);
    }
}
