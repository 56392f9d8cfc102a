#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include <doctest/doctest.h>

#include <wipecast/wipecast.hpp>

#include "tests/inproc/cluster.hpp"
#include "tests/inproc/gate.hpp"

namespace wipecast::test {

/// For tests that wait for receipts, or for a lease to run out. They must allow for a lapse on a loaded machine.
inline const Tuning brisk{.ack_timeout = short_ack_timeout, .lease = 600ms};

/// The database. Each row holds its version, from 1.
class Table {
public:
    /// Returns the new version.
    int change(std::string_view key);
    /// Counts as a load.
    int read(std::string_view key);
    [[nodiscard]] std::size_t loads() const { return loads_; }

    /// Reads `key` through `cache`.
    int get(Cache<int>& cache, std::string_view key);
    /// Reads until the cache holds `key`.
    void fill(Cache<int>& cache, std::string_view key);

private:
    std::mutex mutex_;
    std::map<std::string, int> changes_;
    std::atomic<std::size_t> loads_ = 0;
};

/// A `get` on a thread of its own, whose loader has read the table and is held before it returns.
class HeldLoad {
public:
    struct Steps {
        std::function<void(Load&)> before_hold{};
        std::function<void(Load&)> after_hold{};
    };

    HeldLoad(Cache<int>& cache, Table& table, const std::string& key, const Steps& steps);
    HeldLoad(Cache<int>& cache, Table& table, const std::string& key) : HeldLoad(cache, table, key, {}) {}
    ~HeldLoad() { gate_.open(); }
    HeldLoad(const HeldLoad&) = delete;
    HeldLoad& operator=(const HeldLoad&) = delete;
    HeldLoad(HeldLoad&&) = delete;
    HeldLoad& operator=(HeldLoad&&) = delete;

    /// Returns what the `get` returned.
    int release();

private:
    Gate gate_;
    std::future<int> result_;
};

[[nodiscard]] std::future<int> in_background(std::function<int()> work);

/// Starts `get` on a thread of its own, and returns once the cache has counted it as a miss or a bypass.
[[nodiscard]] std::future<int> start_caller(Cache<int>& cache, std::function<int()> get);

/// The lookup, once it has said Step::load.
template <typename AnyLookup>
AnyLookup loading(AnyLookup lookup) {
    REQUIRE(lookup.step() == Step::load);
    return lookup;
}

/// Announces from another node, and waits until every subscriber has applied it.
void tell(Cluster& cluster, std::string_view entity, std::string_view key);

/// Such as "2 hits, 1 misses, 0 bypasses, 0 evictions, 1 entries".
[[nodiscard]] std::string summary(const CacheStats& stats);

}  // namespace wipecast::test
