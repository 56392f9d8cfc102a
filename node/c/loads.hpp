#pragma once

#include <memory>
#include <vector>

#include <wipecast/wipecast.h>

#include "node/runtime/cache_driver.hpp"

namespace wipecast::detail {

/// Gives loads their numbers. A host may keep a number past its load's end, as a task that a loader began does, and
/// use it from any thread; an address would not survive that.
class LoadNumbers {
public:
    explicit LoadNumbers(std::shared_ptr<CacheDriver> cache) : cache_(std::move(cache)) {}
    ~LoadNumbers() { clear(); }
    LoadNumbers(const LoadNumbers&) = delete;
    LoadNumbers& operator=(const LoadNumbers&) = delete;

    [[nodiscard]] wipecast_load add(const std::shared_ptr<Loading>& loading);
    /// The numbers that it has given name nothing from now on.
    void clear() noexcept;

    /// Null if the number names no load. It keeps the load's cache alive too.
    [[nodiscard]] static std::shared_ptr<Loading> find(wipecast_load number);

private:
    std::shared_ptr<CacheDriver> cache_;
    std::vector<wipecast_load> given_;
};

}  // namespace wipecast::detail
