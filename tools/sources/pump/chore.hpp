#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <utility>

namespace wipecast::sources {

/// Repeated work whose cost grows with the dead rows in the outbox. The longer it takes, the more seldom it runs.
class Chore {
public:
    using Clock = std::chrono::steady_clock;

    explicit Chore(Clock::duration shortest_rest) : shortest_rest_(shortest_rest) {}

    void run_if_due(const std::function<void()>& work) {
        const auto start = Clock::now();
        if (start < due_) return;
        try {
            work();
        } catch (...) {
            rest_after(start);
            throw;
        }
        rest_after(start);
    }

private:
    static constexpr int rest_per_work = 50;
    static constexpr std::chrono::seconds longest_rest{30};

    void rest_after(Clock::time_point start) {
        const auto end = Clock::now();
        // One slow run may be a stall of the machine or the network.
        const Clock::duration cost = std::min(end - start, std::exchange(last_cost_, end - start));
        due_ = end + std::clamp<Clock::duration>(cost * rest_per_work, shortest_rest_, longest_rest);
    }

    Clock::duration shortest_rest_;
    Clock::duration last_cost_{};
    Clock::time_point due_;
};

}  // namespace wipecast::sources
