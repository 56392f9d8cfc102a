#include <malloc.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "tools/benchmark/cache_trials.hpp"

namespace wipecast::bench {

namespace {

enum class Dependency { none, own, shared };

/// With malloc's own headers and padding.
double heap_bytes_in_use() {
    const auto heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
}

/// A bounded cache is filled twice over, so that what its policy remembers of evicted keys counts too.
double bytes_an_entry(const std::string& broker, Dependency dependency, std::size_t entries, bool bounded) {
    // A node of its own, so that nothing that an earlier cache left behind is freed or reused meanwhile.
    Broadcaster node({.broker = broker});
    // All entries share one value, which therefore costs nothing.
    const auto value = std::make_shared<const int>(0);
    const double before = heap_bytes_in_use();
    Cache<int> cache(node, "cube", {.depends_on = {"dice"}, .max_entries = bounded ? entries : 0});
    await_fresh(node);
    for (std::size_t index = 0; index < (bounded ? 2 * entries : entries); ++index) {
        cache.get(ShortKey(index).text(), [&](std::string_view key, Load& load) -> const auto& {
            if (dependency == Dependency::own) load.depends_on("dice", key);
            if (dependency == Dependency::shared) load.depends_on("dice", ShortKey(0).text());
            return value;
        });
    }
    const double bytes = heap_bytes_in_use() - before;
    expect_no_bypass(cache);
    if (cache.stats().entries == 0) throw std::runtime_error("the cache stored nothing");
    return bytes / static_cast<double>(cache.stats().entries);
}

}  // namespace

Figures measure_entry_bytes(const std::string& broker) {
    Figures worst;
    for (const auto& [name, dependency] :
         {std::pair{"plain", Dependency::none}, {"own", Dependency::own}, {"shared", Dependency::shared}}) {
        // Tables grow in steps, so the sizes span one doubling.
        for (const std::size_t entries : {50'000, 59'000, 70'000, 84'000}) {
            for (const bool bounded : {false, true}) {
                double& most = worst[std::string(name) + (bounded ? "_bounded" : "_unbounded")];
                most = std::max(most, bytes_an_entry(broker, dependency, entries, bounded));
            }
        }
    }
    return worst;
}

}  // namespace wipecast::bench
