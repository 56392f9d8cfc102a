#pragma once

#include <cstdint>

namespace wipecast::detail {

/// From the kernel, so it cannot be guessed and differs in a forked child. Never 0, which means "none" on the wire.
[[nodiscard]] std::uint64_t random_id();

}  // namespace wipecast::detail
