#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>

#include "lib/wire/messages.hpp"

namespace wipecast::detail::postgres {

/// The furthest that this broker has known the log to reach. Files copied back from a backup keep their lineage, so
/// only someone who saw more can tell. Safe from any thread.
class HighWaterMark {
public:
    struct Mark {
        std::uint64_t run = 0;
        Position position = 0;
    };

    [[nodiscard]] Mark mark() {
        const std::lock_guard lock(mutex_);
        return mark_;
    }
    void note(const Mark& seen) {
        const std::lock_guard lock(mutex_);
        mark_ = {seen.run, seen.run == mark_.run ? std::max(seen.position, mark_.position) : seen.position};
    }
    /// Call it once the store has recorded that it went back in time.
    void forget() { note({}); }

private:
    std::mutex mutex_;
    Mark mark_;
};

}  // namespace wipecast::detail::postgres
