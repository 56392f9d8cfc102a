#pragma once

#include <wipecast/wipecast.h>
#include <wipecast/cache.hpp>
#include <wipecast/options.hpp>

// Each takes null, and throws InvalidInput for a setting that is unknown or out of range.
namespace wipecast::detail {

[[nodiscard]] Options node_options(const wipecast_options* given);
[[nodiscard]] CacheOptions cache_options(const wipecast_options* given);

}  // namespace wipecast::detail
