#pragma once

#include <atomic>
#include <memory>

#include "node/c/host_node.hpp"
#include "node/runtime/cache_driver.hpp"

// What stands behind the handles that more than one file uses.
// NOLINTBEGIN(readability-identifier-naming): C has named them.

struct wipecast_node {
    std::shared_ptr<wipecast::detail::HostNode> host;
};

struct wipecast_cache {
    std::shared_ptr<wipecast::detail::HostNode> host;
    std::shared_ptr<wipecast::detail::CacheDriver> driver;
    std::atomic<bool> closed = false;
};

// NOLINTEND(readability-identifier-naming)

namespace wipecast::detail {

inline wipecast_entry entry_of(const CachedValue& value, Handle handle) {
    if (!value) return {};
    return {static_cast<const HostValue*>(value.get())->number, handle.slot, handle.generation};
}

}  // namespace wipecast::detail
