#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "node/delivery/job_delivery.hpp"
#include "tests/simulation/evictor.hpp"
#include "tests/simulation/promises/complete.hpp"
#include "tests/simulation/purger.hpp"

namespace wipecast::sim {

enum class Role : std::uint8_t {
    ordinary,
    observer,
    sheltered,  ///< It is spared every fault but those of the broker.
};

/// Stands in for a node's dispatch thread and its listeners, around the real JobDelivery. Other steps run while a slow
/// call lasts.
class Dispatcher {
public:
    /// `flush` advances the core and carries out its effects.
    Dispatcher(Stage& stage, Process& process, NodeCore& core, ListenerMap& listeners, Evictor& evictor, Role role,
               const NodeSettings& settings, Step flush);

    /// Begins a job soon, if there may be one and none is under way.
    void wake();
    [[nodiscard]] bool idle() const { return !busy_; }

    void add_listener(const std::shared_ptr<Registration>& listener, const std::string& name, EntitySet entities);
    [[nodiscard]] EntitySet resets_owed(ListenerId listener) const {
        return purger_ ? purger_->resets_owed(listener) : EntitySet();
    }
    void on_late_registration() { gave_cause_for_reset_ = true; }

    void slow_down(Duration per_call, Duration length);
    /// No call that begins from now on returns until `length` has passed.
    void block(Duration length) { blocked_until_ = world_->now() + length; }
    void make_throw(std::uint64_t percent, Duration length);
    /// When its last slow call will have ended.
    [[nodiscard]] Time troubled_until() const { return std::max(slow_until_ + slow_call_, blocked_until_); }

    /// One for each listener that has ever been registered.
    [[nodiscard]] std::map<ListenerId, Hearing>& hearings() { return hearings_; }

private:
    /// What a listener gains if its call returns.
    struct Call {
        ListenerId listener = 0;
        std::optional<std::size_t> event{};
        EntitySet dropped{};
        PerEntity<std::size_t> counts{};
        Purger::Call purge{};
    };

    void take_job();
    void proceed();
    [[nodiscard]] Call begin_call(const std::shared_ptr<Registration>& registration);
    void end_call(const Call& call);
    [[nodiscard]] Duration hold_up();

    Stage* stage_;
    World* world_;
    Process* process_;
    NodeCore* core_;
    ListenerMap* listeners_;
    Evictor* evictor_;
    bool sheltered_;
    bool observer_;
    std::uint64_t collapse_after_;
    Step flush_;
    std::optional<Purger> purger_;  ///< On a durable node, it is judged instead of the hearings.
    std::map<ListenerId, Hearing> hearings_;
    bool busy_ = false;
    bool gave_cause_for_reset_ = false;

    Job job_;
    EntityId entity_ = 0;
    std::uint64_t history_ = 0;
    std::optional<JobDelivery> delivery_;
    std::size_t called_ = 0;  ///< How many listeners have had their turn at this event.
    std::vector<ListenerId> threw_;

    Time blocked_until_{};
    Time slow_until_{};
    Duration slow_call_{};
    Time throws_until_{};
    std::uint64_t throw_percent_ = 0;
};

}  // namespace wipecast::sim
