#pragma once

#include <map>
#include <optional>

#include "node/delivery/job_delivery.hpp"
#include "tests/simulation/process.hpp"
#include "tests/simulation/stage.hpp"

namespace wipecast::sim {

/// Stands in for a durable node's listeners, which drop from an outside cache, and may do so again a while later.
class Purger {
public:
    struct Call {
        std::shared_ptr<const Registration> listener{};
        std::vector<OutsideCache::Drop> drops{};
        std::optional<Hold> hold{};
        EntityId entity = 0;
        bool is_reset = false;
    };

    /// `flush` advances the core and carries out its effects.
    Purger(Stage& stage, Process& process, NodeCore& core, const std::string& name, Step flush);

    void add_listener(const std::shared_ptr<const Registration>& listener, EntitySet held);
    /// The entities of which another listener had had events when this one came, and it has had no reset since.
    [[nodiscard]] EntitySet resets_owed(ListenerId listener) const { return listeners_.at(listener).resets_owed; }

    /// `held` is what the listener has asked for. `sequence` is that of the event, unless the job is a reset.
    [[nodiscard]] Call begin(std::shared_ptr<const Registration> listener, EntitySet held, const Job& job,
                             std::uint64_t history, Sequence sequence);
    void end(const Call& call, bool threw);

private:
    struct Listener {
        std::shared_ptr<const Registration> registration{};
        EntitySet heard{};
        EntitySet resets_owed{};
    };

    void on_returned(const Call& call);
    void check_upcoming(const Job& job, Sequence after) const;
    void note(const Call& call, OutsideCache::Work work);

    Stage* stage_;
    Process* process_;
    NodeCore* core_;
    OutsideCache* cache_;
    Step flush_;
    std::map<ListenerId, Listener> listeners_;
};

}  // namespace wipecast::sim
