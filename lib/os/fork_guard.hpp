#pragma once

#include <atomic>
#include <cstdint>

namespace wipecast::detail {

/// Tells whether this process is a fork of the one that made the guard. Our threads do not exist there, and a lock may
/// be held for ever, so an inherited object must touch none.
class ForkGuard {
public:
    ForkGuard();
    [[nodiscard]] bool inherited() const { return forks.load(std::memory_order_relaxed) != made_at_; }

private:
    static inline std::atomic<std::uint32_t> forks = 0;
    std::uint32_t made_at_;
};

}  // namespace wipecast::detail
