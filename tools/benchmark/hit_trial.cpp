#include <shared_mutex>
#include <stdexcept>
#include <unordered_map>
#include <vector>

#include <wipecast/wipecast.hpp>

#include "tools/benchmark/read_timer.hpp"
#include "tools/benchmark/trials.hpp"

namespace wipecast::bench {

namespace {

/// What a service would write for itself, with no invalidation at all.
class LockedMap {
public:
    void put(const std::string& key, std::size_t value) { map_[key] = std::make_shared<const std::size_t>(value); }
    std::shared_ptr<const std::size_t> get(const std::string& key) const {
        const std::shared_lock lock(mutex_);
        const auto found = map_.find(key);
        return found == map_.end() ? nullptr : found->second;
    }

private:
    mutable std::shared_mutex mutex_;
    std::unordered_map<std::string, std::shared_ptr<const std::size_t>> map_;
};

}  // namespace

Figures measure_hits(const std::string& broker, unsigned threads, Seconds length) {
    constexpr std::size_t key_count = 10'000;
    Broadcaster node({.broker = broker});
    Cache<std::size_t> cache(node, "cube");
    if (!node.wait_fresh(std::chrono::seconds(30))) throw std::runtime_error("the node did not become fresh");
    LockedMap map;
    std::vector<std::string> keys;
    for (Keys source; keys.size() < key_count;) keys.emplace_back(source.next());
    for (std::size_t index = 0; index < key_count; ++index) map.put(keys[index], index);
    for (std::size_t index = 0; index < key_count; ++index) cache.get(keys[index], [&](auto) { return index; });

    const auto from_map = [&](const std::string& key) { return *map.get(key); };
    const auto from_cache = [&](const std::string& key) { return *cache.get(key, [](auto) { return SIZE_MAX; }); };
    return {{"map_ns", nanoseconds_a_read(keys, threads, length / 2, from_map)},
            {"cache_ns", nanoseconds_a_read(keys, threads, length / 2, from_cache)}};
}

}  // namespace wipecast::bench
