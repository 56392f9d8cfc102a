#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#ifdef WIPECAST_WITH_ROCKSDB
#include <rocksdb/cache.h>
#endif

#include "tools/benchmark/cache_trials.hpp"
#include "tools/benchmark/read_timer.hpp"

namespace wipecast::bench {

namespace {

constexpr std::size_t working_set = 10'000;

/// The median of each measure over short turns, so that a slow spell of the machine falls on all of them alike.
Figures take_turns(const std::map<std::string, std::function<double(Seconds)>>& measures, Seconds length) {
    constexpr std::size_t turns = 7;
    std::map<std::string, std::vector<double>> samples;
    for (std::size_t turn = 0; turn < turns; ++turn) {
        for (const auto& [name, measure] : measures) samples[name].push_back(measure(length / turns / measures.size()));
    }
    Figures medians;
    for (auto& [name, values] : samples) {
        std::ranges::sort(values);
        medians[name] = values[turns / 2];
    }
    return medians;
}

#ifdef WIPECAST_WITH_ROCKSDB
/// Maps each key to its index, with room for as many again.
class HyperClock {
public:
    explicit HyperClock(const std::vector<ShortKey>& keys) {
        // RocksDB picks its number of shards from the capacity in bytes, so each entry is charged as one of its blocks.
        constexpr std::size_t charge = 4096;
        cache_ = rocksdb::HyperClockCacheOptions(2 * keys.size() * charge, charge).MakeSharedCache();
        const auto destroy = [](const rocksdb::Slice&, void* value) { delete static_cast<std::size_t*>(value); };
        for (std::size_t index = 0; index < keys.size(); ++index) {
            const rocksdb::Status status = cache_->Insert(keys[index].text(), new std::size_t(index), charge, destroy);
            if (!status.ok()) throw std::runtime_error("HyperClockCache refused an entry: " + status.ToString());
        }
    }

    [[nodiscard]] std::size_t get(const ShortKey& key) const {
        rocksdb::Cache::Handle* const handle = cache_->Lookup(key.text());
        if (handle == nullptr) return SIZE_MAX;
        const std::size_t value = *static_cast<const std::size_t*>(cache_->Value(handle));
        cache_->Release(handle);
        return value;
    }

private:
    std::shared_ptr<rocksdb::Cache> cache_;
};
#endif

/// One thread for each of `caches` reads new keys, from a range of numbers of its own above `used`.
double misses_a_second(const std::vector<Cache<std::size_t>*>& caches, std::uint64_t& used, Seconds length) {
    std::atomic<std::uint64_t> misses = 0;
    const auto began = std::chrono::steady_clock::now();
    const auto read = [&](Cache<std::size_t>* cache, std::uint64_t number) {
        std::uint64_t loads = 0;
        while (std::chrono::steady_clock::now() - began < length) {
            for (int step = 0; step < 256; ++step) cache->get(ShortKey(number++).text(), [&](auto) { return ++loads; });
        }
        misses += loads;
    };
    {
        std::vector<std::jthread> readers;
        readers.reserve(caches.size());
        for (Cache<std::size_t>* cache : caches) readers.emplace_back(read, cache, used += std::uint64_t{1} << 40U);
    }
    return static_cast<double>(misses) / Seconds(std::chrono::steady_clock::now() - began).count();
}

}  // namespace

Figures measure_peer_hits(const std::string& broker, unsigned threads, Seconds length) {
    Broadcaster node({.broker = broker});
    Cache<std::size_t> cache(node, "cube", {.max_entries = 2 * working_set});
    await_fresh(node);
    std::vector<ShortKey> keys;
    for (std::size_t index = 0; index < working_set; ++index) {
        cache.get(keys.emplace_back(index).text(), [&](auto) { return index; });
    }

    std::map<std::string, std::function<double(Seconds)>> measures;
    const auto from_cache = [&](const ShortKey& key) { return *cache.get(key.text(), [](auto) { return SIZE_MAX; }); };
    measures["cache_ns"] = [&](Seconds turn) { return nanoseconds_a_read(keys, threads, turn, from_cache); };
#ifdef WIPECAST_WITH_ROCKSDB
    const HyperClock peer(keys);
    const auto from_peer = [&](const ShortKey& key) { return peer.get(key); };
    measures["rocksdb_ns"] = [&](Seconds turn) { return nanoseconds_a_read(keys, threads, turn, from_peer); };
#endif
    return take_turns(measures, length);
}

Figures measure_misses(const std::string& broker, Seconds length) {
    Broadcaster node({.broker = broker});
    Cache<std::size_t> first(node, "cube", {.max_entries = working_set});
    Cache<std::size_t> second(node, "dice", {.max_entries = working_set});
    await_fresh(node);
    // Both begin full, so that each miss also evicts.
    for (std::size_t index = 0; index < 2 * working_set; ++index) {
        for (auto* cache : {&first, &second}) cache->get(ShortKey(index).text(), [&](auto) { return index; });
    }

    std::uint64_t used = 0;
    const auto on = [&](const std::vector<Cache<std::size_t>*>& caches) {
        return [&used, caches](Seconds turn) { return misses_a_second(caches, used, turn); };
    };
    Figures figures = take_turns(
        {{"one_thread", on({&first})}, {"one_cache", on({&first, &first})}, {"two_caches", on({&first, &second})}},
        length);
    expect_no_bypass(first);
    expect_no_bypass(second);
    return figures;
}

Figures measure_batch(const std::string& broker) {
    Broadcaster node({.broker = broker});
    Cache<std::string> cache(node, "cube");
    await_fresh(node);
    std::vector<std::string> keys;
    while (keys.size() < 50) keys.emplace_back(ShortKey(keys.size()).text());

    double queries = 0;
    const auto values = cache.get_many(keys, [&](Batch<std::string>& batch) {
        ++queries;
        for (const std::string& key : batch.keys()) batch.put(key, key);
    });
    const auto is_right = [&](const auto& value, const std::string& key) {
        return value && *value == key && cache.peek(key) == value;
    };
    if (!std::ranges::equal(values, keys, is_right)) throw std::runtime_error("a value is wrong, or was not cached");
    return {{"queries", queries}};
}

}  // namespace wipecast::bench
