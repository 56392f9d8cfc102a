#pragma once

#include <string_view>
#include <vector>

#include "lib/containers/string_map.hpp"
#include "lib/wire/block.hpp"
#include "node/cache/cache_core.hpp"
#include "node/core/stream.hpp"

namespace wipecast::detail {

/// All the caches of one node. No load begins or ends during a call here, so an event leaves every cache in one step,
/// and an upper cache cannot refill from a lower one that has still to drop it.
class CacheGroup {
public:
    void add(CacheCore& cache);
    void remove(CacheCore& cache);

    void evict(std::string_view entity, PackedEvent event, Instant now, CacheEntries& dropped);
    /// Evicts all that is left of the job, before any listener hears of it.
    void evict(const Job& job, Instant now, CacheEntries& dropped);

private:
    using Hearers = std::vector<CacheCore*>;
    [[nodiscard]] const Hearers* hearers_of(std::string_view entity) const;

    Hearers all_;
    StringMap<Hearers> by_entity_;
};

}  // namespace wipecast::detail
