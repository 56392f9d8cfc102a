#pragma once

#include <string_view>

#include "tools/cli/input/event_input.hpp"

namespace wipecast::cli {

/// `bytes` must outlive the source.
inline ByteSource memory_source(std::string_view bytes) {
    return [bytes](std::span<char> into) mutable {
        const std::size_t count = bytes.copy(into.data(), into.size());
        bytes.remove_prefix(count);
        return count;
    };
}

}  // namespace wipecast::cli
