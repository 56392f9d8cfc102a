#pragma once

#include "tests/input/memory_source.hpp"

#include <wipecast/error.hpp>

#include <doctest/doctest.h>

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace wipecast::cli::test {

/// Writes each event as `<entity/action/key>`.
inline InputSink append_to(std::string& transcript) {
    return [&transcript](const InputEvent& event) {
        transcript += "<" + event.entity + "/" + std::string(to_string(event.action)) + "/" + event.key + ">";
    };
}

/// The events of `source`, then its error if it has one.
inline std::string transcript_of(ByteSource source) {
    std::string transcript;
    try {
        parse_events(std::move(source), append_to(transcript));
    } catch (const InvalidInput& error) {
        transcript += error.what();
    }
    return transcript;
}

/// The same for `bytes`, checking that it makes no difference if they come one at a time.
inline std::string parsed(std::string_view bytes) {
    std::string at_once = transcript_of(memory_source(bytes));
    const ByteSource source = memory_source(bytes);
    CHECK(transcript_of([&source](std::span<char> into) { return source(into.first(1)); }) == at_once);
    return at_once;
}

/// The code of the error that `work` throws.
inline Code code_of(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        return error.code();
    }
    return Code::none;
}

/// Checks that `bytes` give exactly the events and the start of the error in `start`.
inline void check_rejected(std::string_view bytes, std::string_view start) {
    CHECK(parsed(bytes).substr(0, start.size()) == std::string(start));
}

}  // namespace wipecast::cli::test
