#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/staleness/journal.hpp"
#include "tests/staleness/workload.hpp"

namespace wipecast::staleness {

/// The first so many writers call `sync`, after some of their commits.
inline constexpr std::size_t syncing_writers = 2;

/// A thread for each node that commits to the table `item` at a steady pace, and announces nothing.
class Writers {
public:
    /// `sync` is called on a writer's thread, with its number.
    Writers(const std::string& url, Traffic traffic, std::uint64_t seed, std::function<void(std::size_t)> sync);

    void stop() { threads_.clear(); }
    /// Those that the database has confirmed so far.
    [[nodiscard]] std::vector<Entry> commits() const;

private:
    void keep_committing(const std::stop_token& stop, const std::string& url, std::size_t number, std::uint64_t seed);

    Traffic traffic_;
    std::function<void(std::size_t)> sync_;
    mutable std::mutex mutex_;  ///< Guards `commits_`.
    std::vector<Entry> commits_;
    std::vector<std::jthread> threads_;
};

}  // namespace wipecast::staleness
