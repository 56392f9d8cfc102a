#pragma once

#include <functional>
#include <span>
#include <vector>

#include "broker/core/broker_state.hpp"
#include "broker/core/log_lookup.hpp"

namespace wipecast::detail {

/// The broker's half of the protocol, without I/O. Equal calls in equal order give equal effects.
/// One thread at a time; `now` never goes back, and is read after the message was received.
/// A bad message is refused or counted, and nothing throws.
class BrokerCore {
public:
    BrokerCore(BrokerSettings settings, RecoveredLog recovered, Instant now);
    ~BrokerCore() = default;
    // Entities and members point at each other, so the core cannot move.
    BrokerCore(const BrokerCore&) = delete;
    BrokerCore& operator=(const BrokerCore&) = delete;
    BrokerCore(BrokerCore&&) = delete;
    BrokerCore& operator=(BrokerCore&&) = delete;

    void on_message(const Peer& peer, NodeMessage message, Instant now);
    void on_malformed() { ++state_.counters.malformed; }
    /// Takes chunks of the broker's own process. intake::announce_own has the result and the errors.
    std::uint64_t announce_own(std::vector<Chunk> chunks, const std::string& origin, Instant now);
    /// Begins a sync of the broker's own process, and returns the id that its answer in `own_synced` will have.
    /// Throws InvalidInput for bad entities, and Unavailable if too many are waiting.
    std::uint64_t sync_own(std::vector<std::string> entities, Instant now);
    /// They have been checked.
    void set_guards(std::span<const Guard> wanted, Instant now);
    /// The store holds every append up to this position.
    void on_committed(Position through, Instant now);
    /// The store holds the changes to durable nodes that came with this version.
    void on_durables_stored(std::uint64_t version);
    /// Call it before a status, so that a durable node which has just died is not shown as present. `reach` sends the
    /// message, and returns false if the peer's connection has closed.
    void call_roll(const std::function<bool(const Addressed&)>& reach);
    void on_deadline(Instant now);
    /// Sends nothing more to the nodes that joined with this key. Their grants still count.
    void on_revoked(const std::string& key);
    /// Has every node say hello again, so that it looks for the next leader. The last call before we stand by.
    void dismiss_nodes();
    /// The time of day, which only labels records.
    void set_wall_time(WallTime time) { state_.wall = time; }

    void set_store_bytes(std::uint64_t bytes) { state_.store_bytes = bytes; }
    /// Why the store takes no writes, for announcers and the status; empty if it does.
    void set_store_trouble(std::string_view trouble);

    /// When to call `on_deadline`. Any other call may change it.
    [[nodiscard]] Instant next_deadline() const;
    /// Each call adds to these effects, and the caller removes those that it has carried out.
    [[nodiscard]] BrokerEffects& effects() { return state_.out; }

    [[nodiscard]] Status status(Instant now);
    [[nodiscard]] std::vector<Failure> failures() const { return {state_.failures.begin(), state_.failures.end()}; }
    [[nodiscard]] LogFindings latest_events(const LogLookup& lookup, Instant now);
    [[nodiscard]] const SettleTimes& settle_times() const { return state_.settle_times; }
    /// The store need keep no record before this one.
    [[nodiscard]] Position first_retained() const { return state_.log.first(); }
    /// The longest lease under which a node may now hold a grant. The store keeps it, so that the next run waits it
    /// out.
    [[nodiscard]] Millis longest_lease() const {
        return starting_ ? std::max(state_.settings.lease, state_.earlier_lease) : state_.settings.lease;
    }
    // What promise 5 bounds, for the simulator.
    [[nodiscard]] std::uint64_t uncommitted_bytes() const { return state_.log.uncommitted_bytes(); }
    [[nodiscard]] std::size_t stragglers_held() const;
    [[nodiscard]] const BrokerSettings& settings() const { return state_.settings; }

private:
    /// Null unless the message belongs to a session of ours.
    [[nodiscard]] Member* sender_of(const Peer& peer, const NodeMessage& message);
    void handle(Member& member, const Subscribe& request);
    void handle(Member& member, Announce& announce);
    void handle(Member& member, const Ack& ack);
    void handle(Member& member, const Heartbeat& heartbeat);
    void handle(Member& member, const Query& query);
    void handle(Member& member, const Goodbye& goodbye);
    void handle(Member& member, const Watermark& watermark);
    void handle(Member& member, const SyncRequest& request);
    void wake(Member& member);
    /// The end of each call that may have settled something.
    void send_receipts();

    BrokerState state_;
    Instant pulse_due_;
    bool starting_ = true;  ///< Receipts are being held back until `state_.settles_from`.
};

}  // namespace wipecast::detail
