#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <deque>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <wipecast/wipecast.hpp>

#include "tools/benchmark/cache_trials.hpp"

namespace wipecast::bench {

inline constexpr std::chrono::seconds receipt_timeout{30};

inline void expect_settled(const Ticket& ticket, std::size_t nodes) {
    const Receipt receipt = ticket.wait(receipt_timeout);
    if (receipt.settled() && receipt.applied >= nodes) return;
    throw std::runtime_error("a receipt says " + std::string(to_string(receipt.state)) + ", applied by " +
                             std::to_string(receipt.applied) + ": " + receipt.reason);
}

/// Nodes that each hold a filled Cache of "cube": the first keys that a trial announces, and many that it never does.
class CachedNodes {
public:
    CachedNodes(Options options, std::size_t count, Keys keys) {
        options.on_freshness = [this](const Freshness& change) { lapses_ += change.fresh ? 0 : 1; };
        for (std::size_t index = 0; index < count; ++index) caches_.emplace_back(nodes_.emplace_back(options), "cube");
        for (const Broadcaster& node : nodes_) await_fresh(node);
        const auto load = [](std::string_view) { return 1; };
        for (std::size_t index = 0; index < first_keys + others; ++index) {
            const std::string key(index < first_keys ? keys.next() : ShortKey(index).text());
            for (Cache<int>& cache : caches_) std::ignore = cache.get(key, load);
            if (index < first_keys) announced_.push_back(key);
        }
        lapses_ = 0;
    }

    /// Throws unless each cache has dropped the first `announced` keys, and kept the others but for the odd clash of
    /// hashes.
    void check(std::size_t announced) const {
        if (lapses_ > 0) throw std::runtime_error("a healthy node went unfresh");
        for (const Cache<int>& cache : caches_) {
            if (cache.stats().entries < others * 9 / 10) throw std::runtime_error("a cache was emptied");
            for (const std::string& key : std::span(announced_).first(std::min(announced, first_keys))) {
                if (cache.peek(key)) throw std::runtime_error("a cache still holds an announced key");
            }
        }
    }

private:
    static constexpr std::size_t first_keys = 1000;
    static constexpr std::size_t others = 10'000;

    std::vector<std::string> announced_;
    std::atomic<int> lapses_ = 0;
    std::deque<Broadcaster> nodes_;
    std::deque<Cache<int>> caches_;
};

}  // namespace wipecast::bench
