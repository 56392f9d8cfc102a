package org.wipecast;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.function.LongUnaryOperator;

/** What a builder was told, in the order given. The native library judges the values. */
final class Options {
    private final List<LongConsumer> settings = new ArrayList<>();

    void text(String name, String value) {
        byte[] bytes = Utf8.encode(value, name);
        settings.add(options -> Native.optionsSetText(options, Utf8.encode(name, "the name"), bytes));
    }

    void number(String name, double value) {
        settings.add(options -> Native.optionsSetNumber(options, Utf8.encode(name, "the name"), value));
    }

    void time(String name, Duration value) {
        number(name, value.getSeconds() * 1e3 + value.getNano() / 1e6);
    }

    /** Gives {@code maker} the native options, and returns the address of what it has made. */
    long make(LongUnaryOperator maker) {
        long options = Native.optionsNew();
        try {
            settings.forEach(setting -> setting.accept(options));
            return maker.applyAsLong(options);
        } finally {
            Native.optionsFree(options);
        }
    }
}
