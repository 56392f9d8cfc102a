#include "node/cache/cache_group.hpp"

namespace wipecast::detail {

void CacheGroup::add(CacheCore& cache) {
    all_.push_back(&cache);
    for (const std::string& entity : cache.entities()) by_entity_[entity].push_back(&cache);
}

void CacheGroup::remove(CacheCore& cache) {
    std::erase(all_, &cache);
    for (const std::string& entity : cache.entities()) {
        std::erase(by_entity_[entity], &cache);
        if (by_entity_[entity].empty()) by_entity_.erase(entity);
    }
}

const CacheGroup::Hearers* CacheGroup::hearers_of(std::string_view entity) const {
    if (is_built_in(entity)) return &all_;
    const auto found = by_entity_.find(entity);
    return found == by_entity_.end() ? nullptr : &found->second;
}

void CacheGroup::evict(std::string_view entity, PackedEvent event, Instant now, CacheEntries& dropped) {
    const Hearers* hearers = hearers_of(entity);
    if (hearers == nullptr) return;
    for (CacheCore* cache : *hearers) {
        event.is_reset() || hearers == &all_ ? cache->clear(now, dropped)
                                             : cache->invalidate(entity, event.key, now, dropped);
    }
}

void CacheGroup::evict(const Job& job, Instant now, CacheEntries& dropped) {
    // On a second try only listeners are left to call.
    if (!job.only.empty() || hearers_of(job.entity) == nullptr) return;
    if (job.reset) {
        evict(job.entity, {.code = reset_code}, now, dropped);
        return;
    }
    for (BlockReader reader(*job.batch.block, job.from - job.batch.first); !reader.done();) {
        evict(job.entity, reader.next(), now, dropped);
    }
}

}  // namespace wipecast::detail
