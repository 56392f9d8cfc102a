#pragma once

#include <cstdint>
#include <map>
#include <tuple>

#include "node/core/node_core.hpp"
#include "tests/simulation/caches.hpp"

namespace wipecast::sim {

/// Stands in for the part of a node's driver that evicts. Other steps run before and after each eviction, as other
/// threads do while the driver is outside the node's lock.
class Evictor {
public:
    /// `flush` advances the core and carries out its effects.
    Evictor(Stage& stage, Process& process, NodeCore& core, Caches& caches, Step flush);

    /// Begins an eviction, if there is one and none is under way.
    void wake();
    /// The listeners are about to get this job, so it is too late to evict it.
    void on_job(const Job& job);
    /// An eviction under way may have no cache left, and then nothing waits for it.
    void on_cache_removed() { may_be_overtaken_ = true; }
    /// Checks that nothing of these entities, which only caches hear, is left waiting.
    void check_not_waiting(EntitySet entities) const;

private:
    /// The history, the entity, and whether we count its resets or its events.
    using Lane = std::tuple<std::uint64_t, EntityId, bool>;

    void take();
    void evict(const Job& eviction, const Lane& lane);
    [[nodiscard]] Lane lane_of(const Job& job) const;

    World* world_;
    Process* process_;
    NodeCore* core_;
    Caches* caches_;
    Step flush_;
    bool busy_ = false;
    bool may_be_overtaken_ = false;
    std::map<Lane, std::uint64_t> evicted_;  ///< The last sequence number, or serial of a reset.
    std::map<Lane, std::uint64_t> heard_;
};

}  // namespace wipecast::sim
