#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "lib/wire/messages.hpp"

namespace wipecast::detail {

/// How long an event may be on its way to a node that is fresh. No time before `from` counts.
struct Grace {
    Instant from = never;
    Duration length{};
};

/// What the caches tell the broker. It rides on heartbeats, where a broker that does not know it ignores it.
class CacheReports {
public:
    /// Sorted by entity.
    void set_counters(std::vector<CacheStatus> counters) {
        if (counters.size() > max_caches_per_heartbeat) counters.resize(max_caches_per_heartbeat);
        counters_ = std::move(counters);
    }
    /// False if too many are waiting.
    bool add(UnannouncedWrite write) {
        if (waiting_.size() == max_waiting) return false;
        write.number = ++last_number_;
        waiting_.push_back({std::move(write)});
        return true;
    }

    /// Each write is repeated until a heartbeat that carried it is answered.
    void fill(Heartbeat& heartbeat) {
        heartbeat.caches = counters_;
        for (Waiting& waiting : waiting_) {
            if (heartbeat.unannounced.size() == max_unannounced_per_heartbeat) break;
            heartbeat.unannounced.push_back(waiting.write);
            waiting.first_beat = std::min(waiting.first_beat, heartbeat.beat);
        }
    }
    void on_answered(std::uint64_t beat) {
        std::erase_if(waiting_, [&](const Waiting& waiting) { return waiting.first_beat <= beat; });
    }

private:
    static constexpr std::size_t max_waiting = 64;
    struct Waiting {
        UnannouncedWrite write;
        std::uint64_t first_beat = UINT64_MAX;
    };

    std::vector<CacheStatus> counters_;
    std::vector<Waiting> waiting_;
    std::uint64_t last_number_ = 0;
};

}  // namespace wipecast::detail
