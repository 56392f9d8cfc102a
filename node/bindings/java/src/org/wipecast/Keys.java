package org.wipecast;

import java.math.BigInteger;
import java.util.UUID;

/** The text of a key, which must be what every other node and the database's triggers make of it. */
final class Keys {
    private Keys() { }

    static String text(Object key) {
        return key instanceof String text ? text : textOfOther(key);
    }

    private static String textOfOther(Object key) {
        if (key instanceof Long || key instanceof Integer || key instanceof UUID || key instanceof Short
                || key instanceof Byte || key instanceof BigInteger) {
            return key.toString();
        }
        throw new WipecastException(Code.INVALID_INPUT, "a key must be a String, an integer or a UUID, and this is "
                + (key == null ? "null" : "a " + key.getClass().getTypeName()));
    }
}
