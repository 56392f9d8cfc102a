#include <algorithm>
#include <array>

#include "node/c/boundary.hpp"
#include "node/c/handles.hpp"
#include "node/c/loads.hpp"
#include "node/c/options.hpp"

using namespace wipecast::detail;

wipecast_code wipecast_cache_new(wipecast_node* node, wipecast_text entity, const wipecast_options* options, int wait,
                                 wipecast_cache** cache) {
    return guarded([&] {
        auto made = std::make_unique<wipecast_cache>();
        made->host = node->host;
        made->driver = CacheDriver::make(node->host->node(), view_of(entity), cache_options(options));
        made->driver->core().make_strict();
        made->driver->open(wait != 0);
        *cache = made.release();
    });
}

void wipecast_cache_close(wipecast_cache* cache) {
    if (!cache->closed.exchange(true)) cache->driver->close();
}

void wipecast_cache_free(wipecast_cache* cache) {
    if (cache == nullptr) return;
    wipecast_cache_close(cache);
    delete cache;
}

int wipecast_cache_fresh(const wipecast_cache* cache) { return !cache->closed && cache->driver->fresh() ? 1 : 0; }

wipecast_code wipecast_cache_verify(wipecast_cache* cache, double share) {
    return guarded([&] {
        cache->driver->verify(share, [](const void* /*cached*/, const void* loaded) {
            return !static_cast<const HostValue*>(loaded)->differs;
        });
    });
}

void wipecast_cache_stats(const wipecast_cache* cache, uint64_t* stats, size_t count) {
    const wipecast::CacheStats now = cache->driver->stats();
    const std::array<std::uint64_t, WIPECAST_STAT_COUNT> all{now.hits,    now.misses, now.bypasses, now.evictions,
                                                             now.entries, now.bytes,  now.verified, now.unannounced};
    std::fill_n(stats, count, 0);
    std::copy_n(all.begin(), std::min(count, all.size()), stats);
}

[[gnu::flatten]] int wipecast_cache_hit(wipecast_cache* cache, uint64_t slot, uint64_t generation) {
    return cache->driver->touch({slot, generation}, false) ? 1 : 0;
}

[[gnu::flatten]] int wipecast_cache_holds(wipecast_cache* cache, uint64_t slot, uint64_t generation) {
    return cache->driver->touch({slot, generation}, true) ? 1 : 0;
}

wipecast_code wipecast_cache_peek(wipecast_cache* cache, wipecast_text key, wipecast_load parent,
                                  wipecast_entry* entry) {
    return guarded([&] {
        Handle handle;
        const CachedValue value = cache->driver->peek(view_of(key), LoadNumbers::find(parent).get(), &handle);
        *entry = entry_of(value, handle);
    });
}
