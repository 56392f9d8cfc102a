#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace wipecast::detail {

/// For the paths of every event and every hit, where the call to std::hash shows in the profile.
inline std::size_t quick_hash(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }
inline std::uint64_t quick_hash(std::string_view text, std::uint64_t seed) {
    return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

}  // namespace wipecast::detail
