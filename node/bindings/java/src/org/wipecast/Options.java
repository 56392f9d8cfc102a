package org.wipecast;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.LongConsumer;
import java.util.function.LongUnaryOperator;
import java.util.regex.Pattern;

/** What a builder was told, in the order given. The native library judges the values. */
final class Options {
    private static final Pattern LEADING_NAME = Pattern.compile("^[a-z]+(_[a-z]+)+(?= )");
    private static final Pattern NEXT_WORD = Pattern.compile("_([a-z])");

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
        } catch (WipecastException error) {
            throw new WipecastException(error.code(),
                    LEADING_NAME.matcher(error.getMessage()).replaceFirst(name -> methodOf(name.group())));
        } finally {
            Native.optionsFree(options);
        }
    }

    /** The builder's name for a native option: {@code max_stale_ms} is {@code maxStale}. */
    private static String methodOf(String name) {
        return NEXT_WORD.matcher(name.replaceFirst("_ms$", ""))
                .replaceAll(word -> word.group(1).toUpperCase(Locale.ROOT));
    }
}
