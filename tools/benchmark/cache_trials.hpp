#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include <wipecast/wipecast.hpp>

#include "tools/benchmark/trials.hpp"

// The trials of Cache alone. Each needs a broker for its lease, and throws std::runtime_error if the run is void.
namespace wipecast::bench {

/// A key of 16 bytes, the only size that HyperClockCache takes. Distinct numbers give distinct keys.
class ShortKey {
public:
    explicit ShortKey(std::uint64_t number) {
        std::uint64_t id = (number + 1) * 0x9E3779B97F4A7C15;
        for (char& letter : text_) {
            letter = static_cast<char>('a' + (id & 15U));
            id >>= 4U;
        }
    }
    [[nodiscard]] std::string_view text() const { return {text_.data(), text_.size()}; }

private:
    std::array<char, 16> text_{};
};

inline void await_fresh(const Broadcaster& node) {
    if (!node.wait_fresh(std::chrono::seconds(30))) throw std::runtime_error("the node did not become fresh");
}

/// A cache that is not fresh stores nothing, so its figures would be those of the loader.
template <typename V>
void expect_no_bypass(const Cache<V>& cache) {
    if (cache.stats().bypasses != 0) throw std::runtime_error("the cache lost its freshness");
}

/// Nanoseconds a hit on each thread, in a Cache and, if this was built with RocksDB, in its HyperClockCache.
[[nodiscard]] Figures measure_peer_hits(const std::string& broker, unsigned threads, Seconds length);
/// Misses a second in full caches: on one thread, on two in one cache, and on two in a cache each.
[[nodiscard]] Figures measure_misses(const std::string& broker, Seconds length);
/// How many queries it takes to read 50 missing keys with `get_many`.
[[nodiscard]] Figures measure_batch(const std::string& broker);
/// Heap bytes an entry besides its value: with no dependency, with one of its own, and with one that all share.
[[nodiscard]] Figures measure_entry_bytes(const std::string& broker);
/// The percentage of reads of hot keys that hit between scans, in a Cache and under second chance.
[[nodiscard]] Figures measure_scans(const std::string& broker);
/// The percentage of hits on a file of big-endian 32-bit keys, in a Cache and under second chance, at two sizes.
[[nodiscard]] Figures measure_trace(const std::string& broker, const std::string& path);

}  // namespace wipecast::bench
