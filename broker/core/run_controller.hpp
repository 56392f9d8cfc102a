#pragma once

#include <functional>
#include <map>

#include "broker/core/broker_core.hpp"
#include "broker/core/election.hpp"
#include "broker/core/run_effects.hpp"

namespace wipecast::detail {

/// Begins and ends the runs of a broker, each with a BrokerCore of its own, and stands by between them. It does no I/O,
/// and the driver and the simulator both run it. One thread at a time; `now` never goes back.
/// No core is called with a time at which its term has ended.
class RunController {
public:
    using NewId = std::function<std::uint64_t()>;

    /// `election` is null unless brokers share the store, and the first run then begins at once, with a new history if
    /// one is asked for. `new_id` never gives 0, or an id twice.
    RunController(BrokerSettings settings, Election* election, NewId new_id, bool new_history, Instant now);

    void on_message(Incoming&& incoming, Instant now);
    /// Call it at `next_deadline`, and whenever the election may have changed.
    void on_deadline(Instant now);
    void on_run_begun(RecoveredLog recovered, Instant now);
    void on_committed(Position through, Instant now);
    void on_durables_stored(std::uint64_t version, Instant now);
    /// Why the store takes no writes; empty if it does.
    void set_store_trouble(std::string trouble);
    void on_allow_list_changed(const std::vector<std::string>& revoked_keys);
    /// Like BrokerCore's, but it also throws Unavailable unless a run is under way.
    std::uint64_t announce_own(std::vector<Chunk> chunks, const std::string& origin, Instant now);
    /// The same.
    std::uint64_t sync_own(std::vector<std::string> entities, Instant now);
    /// For this run and those to come. They have been checked.
    void set_guards(std::vector<Guard> guards, Instant now);
    /// Once a run has begun, gives each hello that came while the log was read, to be passed to `on_message`.
    [[nodiscard]] std::optional<Incoming> take_early_hello();

    /// Calls add to these, and the caller removes what it has carried out.
    [[nodiscard]] RunEffects& effects() { return out_; }
    [[nodiscard]] Instant next_deadline() const;

    /// Null on a standby. The term may have ended since the last call that was given a time.
    [[nodiscard]] BrokerCore* core() { return core_ ? &*core_ : nullptr; }
    /// Null unless this broker leads at `now`.
    [[nodiscard]] BrokerCore* leading_core(Instant now);
    [[nodiscard]] Status status(Instant now);
    /// Why announcements would not be accepted now; empty if they would.
    [[nodiscard]] std::string trouble(Instant now);
    [[nodiscard]] const std::string& store_trouble() const { return store_trouble_; }

private:
    /// Ends and begins runs as the leader lease is lost and won.
    void follow_election(Instant now);
    void begin_run(bool new_history);
    void abandon_run();
    void step_down();
    /// Moves the core's effects to ours. It follows each call of the core.
    void collect();
    /// Adds what the core has for the store to the next commit.
    void commit();
    void stand_by(Incoming&& incoming, Instant now);
    [[nodiscard]] BrokerStatus standby_status(Instant now);
    void report_standing(Instant now);

    BrokerSettings settings_;
    Election* election_;
    NewId new_id_;
    Instant started_;
    RunEffects out_;

    std::uint64_t lease_id_ = 0;  ///< The lease under which the run began, or is beginning; 0 if there is none.
    /// The store has yet to begin the run. A core that has found its past lost stays until then, for the status.
    bool beginning_ = false;
    std::optional<BrokerCore> core_;  ///< Invariant: with an election, there is none while `lease_id_` is 0.
    /// Kept so that their nodes need not ask again. Invariant: with an election, empty while `lease_id_` is 0.
    std::map<Secret, Incoming> early_hellos_;
    std::string store_trouble_;
    std::string reported_reason_;  ///< The last reason for standing by that was logged.
};

}  // namespace wipecast::detail
