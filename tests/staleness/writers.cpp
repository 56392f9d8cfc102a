#include "tests/staleness/writers.hpp"

#include <random>
#include <utility>

#include "tests/staleness/item_table.hpp"

namespace wipecast::staleness {
namespace {

/// Each sync has a mark sent, so many more would hide whether the regular marks suffice.
constexpr unsigned commits_per_sync = 4;

}  // namespace

Writers::Writers(const std::string& url, Traffic traffic, std::uint64_t seed, std::function<void(std::size_t)> sync)
    : traffic_(traffic), sync_(std::move(sync)) {
    for (std::size_t number = 0; number < node_count; ++number) {
        threads_.emplace_back([this, url, number, seed](const std::stop_token& stop) {
            keep_committing(stop, url, number, seed * node_count + number);
        });
    }
}

std::vector<Entry> Writers::commits() const {
    const std::lock_guard lock(mutex_);
    return commits_;
}

void Writers::keep_committing(const std::stop_token& stop, const std::string& url, std::size_t number,
                              std::uint64_t seed) {
    ItemTable table(url);
    std::mt19937_64 random(seed);
    for (; !stop.stop_requested(); std::this_thread::sleep_for(traffic_.write_pause())) {
        const Key key = traffic_.pick_key(random);
        try {
            const Version version = table.write(key);
            const std::lock_guard lock(mutex_);
            commits_.push_back({.at = Clock::now(), .version = version, .key = key, .kind = Entry::Kind::committed});
        } catch (const DatabaseDown&) {
            continue;
        }
        if (number < syncing_writers && random() % commits_per_sync == 0) sync_(number);
    }
}

}  // namespace wipecast::staleness
