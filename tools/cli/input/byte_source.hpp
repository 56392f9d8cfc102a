#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>

namespace wipecast::cli {

/// Puts the next bytes at the start of its argument and returns how many: at least one, or 0 at the end.
using ByteSource = std::function<std::size_t(std::span<char>)>;

/// Waits only while there is nothing to give. Throws InvalidInput if the descriptor cannot be read.
[[nodiscard]] ByteSource descriptor_source(int descriptor);

/// `bytes` must outlive the source.
[[nodiscard]] ByteSource memory_source(std::string_view bytes);

}  // namespace wipecast::cli
