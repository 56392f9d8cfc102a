#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace wipecast::fuzz {

inline std::string_view as_text(const std::uint8_t* data, std::size_t size) {
    return {reinterpret_cast<const char*>(data), size};
}

/// Aborts unless the claim holds, so that libFuzzer keeps the input.
inline void require(bool holds, const char* claim) {
    if (holds) return;
    static_cast<void>(std::fputs(("not true: " + std::string(claim) + '\n').c_str(), stderr));
    std::abort();
}

/// Why `parse` refused its input, or nothing. Any exception but InvalidInput ends the program.
template <typename Parse>
std::string refusal_of(const Parse& parse) {
    try {
        parse();
        return {};
    } catch (const InvalidInput& error) {
        std::string cause = error.what();
        require(!cause.empty() && printable(cause) == cause, "an error is one line, safe for a terminal");
        return cause;
    }
}

}  // namespace wipecast::fuzz
