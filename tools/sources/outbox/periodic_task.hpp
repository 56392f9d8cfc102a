#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <utility>

namespace wipecast::sources {

/// Repeated work whose cost grows with the dead rows in the outbox. The longer it takes, the more seldom it runs.
class PeriodicTask {
public:
    using Clock = std::chrono::steady_clock;

    explicit PeriodicTask(Clock::duration shortest_pause) : shortest_pause_(shortest_pause) {}

    void run_if_due(const std::function<void()>& work) {
        const auto start = Clock::now();
        if (start < due_) return;
        try {
            work();
        } catch (...) {
            pause_after(start);
            throw;
        }
        pause_after(start);
    }

private:
    static constexpr int pause_per_work = 50;
    static constexpr std::chrono::seconds longest_pause{30};

    void pause_after(Clock::time_point start) {
        const auto end = Clock::now();
        // One slow run may be a stall of the machine or the network.
        const Clock::duration cost = std::min(end - start, std::exchange(last_cost_, end - start));
        due_ = end + std::clamp<Clock::duration>(cost * pause_per_work, shortest_pause_, longest_pause);
    }

    Clock::duration shortest_pause_;
    Clock::duration last_cost_{};
    Clock::time_point due_;
};

}  // namespace wipecast::sources
