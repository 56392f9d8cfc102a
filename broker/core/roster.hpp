#pragma once

// Who wants what: the broker's record of each entity, each node, and each node's progress on each of its entities.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "broker/core/durable_state.hpp"
#include "broker/core/effects.hpp"
#include "broker/core/guard_state.hpp"
#include "broker/core/straggler_list.hpp"
#include "lib/containers/fifo.hpp"

namespace wipecast::detail {

struct Member;
struct Progress;

/// An accepted batch that has not settled.
struct Unsettled {
    Sequence first = 0;
    Sequence last = 0;
    Secret announcer = 0;
    std::uint64_t chunk = 0;
    std::size_t waiting = 0;          ///< For how many subscribers this is the first batch that is not decided.
    std::size_t waiting_durable = 0;  ///< How many of those are durable.
    /// How many more nodes have applied it than the batch before, so that one ack can cover any number at once.
    std::int64_t applied_step = 0;
    Instant accepted_at = long_ago;
};

/// An entity's last broadcast, and the batches that wait for the next: see rounds.hpp.
struct Round {
    Sequence sent_through = 0;
    Instant sent_at = long_ago;
    bool under_way = false;    ///< It has not settled.
    std::size_t expected = 0;  ///< Its writers that wait for their receipts, less the batches taken since it settled.
    Instant ends_at = long_ago;
    Instant timer = never;  ///< Its entry among the broker's `round_ends`.

    std::vector<Batch> waiting{};
    std::size_t waiting_bytes = 0;
    std::size_t waiting_awaited = 0;
};

struct Entity {
    std::string_view name{};  ///< Points at its key in the broker's map.
    Sequence base = 0;        ///< Its numbers begin after this, in case it was forgotten and has come back.
    Sequence head = 0;        ///< The last event committed, or else `base`.
    Sequence numbered = 0;    ///< The last event taken. Invariant: base <= head <= numbered.
    Fifo<Position> batches{};
    Instant last_trimmed_at = long_ago;  ///< When the newest batch that the log no longer holds was accepted.
    std::vector<Progress*> subscribers{};
    /// The subscribers that the next batch must visit. The others have a timer running or are fenced, so a dead node
    /// costs nothing for each event.
    std::vector<Progress*> to_visit{};

    Round round{};
    Fifo<Unsettled> unsettled{};
    std::int64_t last_applied = 0;       ///< How many nodes applied the batch that settled last.
    std::int64_t next_applied_step = 0;  ///< For the batch to come.
    StragglerList stragglers{};
    std::unique_ptr<GuardedEntity> guarded{};  ///< While it has a guard, it is never forgotten.

    std::vector<Progress*> durable_subscribers{};
    /// Every node that is not durable has applied the events up to here, or is fenced. It is kept up to date only while
    /// there are durable subscribers.
    Sequence safe = 0;
    /// The open ranges, in `stragglers`, of the durable nodes that take this entity and are not subscribers.
    std::map<std::string, StragglerList::Handle, std::less<>> absences{};
    std::uint64_t absences_as_of = 0;  ///< A count of `Durables::departures`.

    [[nodiscard]] bool has_events() const { return numbered > base; }
};

/// The node may hold itself fresh until `until`, as soon as it has applied `head`.
struct IssuedGrant {
    Sequence head = 0;
    Instant until = long_ago;
};

/// Getting events to one node again: see retransmission.hpp.
struct Delivery {
    enum class Mode : std::uint8_t {
        live,          ///< It gets broadcasts.
        replaying,     ///< It is being sent the log up to `replay_through`.
        paused,        ///< Its inbox is full.
        out_of_reach,  ///< It used up its attempts, and is served again at its next heartbeat.
    };
    struct InFlight {
        Sequence last = 0;
        std::size_t bytes = 0;
    };
    Mode mode = Mode::live;
    std::uint64_t attempts = 1;  ///< Tries to deliver the event after `received`, the broadcast included.
    Instant ack_due = never;
    Sequence sent = 0;
    Sequence replay_through = 0;
    Fifo<InFlight> in_flight{};
    bool queued = false;   ///< It is in its member's `replays`.
    bool probing = false;  ///< An ack is overdue and the node may be dead, so it is sent one batch until it answers.

    Sequence thrown_at = 0;
    std::uint64_t throws = 0;
    Instant retry_due = never;
    Sequence last_failure = 0;  ///< Keeps a node that stays out of reach from filling the failure log.
};

/// The latest reset ordered. It stands in for the events from `after` + 1 to `through`.
struct OrderedReset {
    Sequence after = 0;
    Sequence through = 0;
    std::string reason{};
    bool nothing_missed = false;  ///< It only takes the node to the entity's `base`.
};

/// One node on one entity.
struct Progress {
    Member* member = nullptr;
    Entity* entity = nullptr;
    std::size_t slot = 0;                     ///< Its index in `entity->subscribers`.
    std::optional<std::size_t> visit_slot{};  ///< Its index in `entity->to_visit`.
    /// False if it is left from an earlier session. Then it is not served, but its grants still count.
    bool current = true;

    Sequence received = 0;
    Sequence applied = 0;    ///< Invariant: applied <= received <= entity->head.
    Sequence accounted = 0;  ///< The node's part in each receipt up to here is decided.
    /// Set while it has no grant, and so is fenced for every batch as it comes. `accounted` then stands still.
    std::optional<StragglerList::Handle> fenced{};
    Instant fenced_at = long_ago;
    std::string trouble{};  ///< What its listener threw.
    OrderedReset reset{};
    Delivery delivery{};

    std::vector<IssuedGrant> grants{};  ///< Oldest first; heads never fall.
    Sequence overdue_at = 0;            ///< The event that `overdue_since` is about.
    Instant overdue_since = long_ago;

    // What a durable node last said of itself: see EntityAck.
    Sequence unfinished = 0;
    bool joining = false;
    std::uint64_t taken_up_in = 0;  ///< The request. An ack from before its answer is about an earlier subscription.

    /// Assumes the worst of a durable node until its next ack.
    void await_word() {
        unfinished = 0;
        joining = true;
    }

    void visit_at_next_batch() {
        if (visit_slot) return;
        visit_slot = entity->to_visit.size();
        entity->to_visit.push_back(this);
    }
};

/// The latest broadcast that a node said it had received.
struct Arrival {
    const Entity* entity = nullptr;
    Sequence sequence = 0;
    Instant told_at = long_ago;
};

/// A node with a session.
struct Member {
    Secret secret = 0;
    Hello hello{};
    Peer peer{};
    std::uint64_t session = 0;  ///< 0 once its key has been revoked, or it `must_reset`.
    Instant joined_at = long_ago;
    Instant last_heard = long_ago;
    Instant wake_at = never;  ///< No timer of its own, or of its progress, is due before this.

    std::map<std::string_view, Progress> progress{};
    std::size_t current_entities = 0;  ///< How many of those are `current`.
    bool every_entity = false;
    Instant every_entity_until = long_ago;  ///< When its grants on the entities that have no events yet run out.
    std::size_t entities_forgotten = 0;     ///< In this session; the node still keeps a cursor for each of them.
    /// It takes every entity, and may have missed events of one that is forgotten.
    bool must_reset = false;
    std::set<std::string, std::less<>> refused{};  ///< Some of the entities that it asks for in vain.
    std::string refusal{};                         ///< Why the last of those was refused.
    std::string unheard{};                         ///< The events address that it cannot hear; empty if it can.
    Subscribed last_subscribed{};                  ///< Sent again if the node asks again.
    std::uint64_t last_ack = 0;
    Arrival arrival{};
    std::vector<CacheStatus> caches{};
    std::uint64_t last_unannounced = 0;  ///< The number of the last such write that it reported.

    Fifo<Progress*> replays{};
    std::size_t replay_bytes = 0;  ///< The sum of its progress's `in_flight`.
    std::uint64_t retransmissions = 0;

    Settled receipts{};  ///< Its receipts that are issued and not yet sent.
    std::size_t receipt_bytes = 0;

    Durable* durable = nullptr;
    bool scanned = false;             ///< Its scan of every entity has reached the end, in this session.
    bool disconnected = false;        ///< Its connection was found closed, and nothing has come since.
    std::uint64_t reset_owed_in = 0;  ///< The last request with which it may owe a joining reset of `all`.
    std::map<std::string, Sequence, std::less<>> safe_points{};  ///< Those that are not yet sent.
    std::string forgot{};  ///< The durable node that it had us forget, in case it asks again.
};

}  // namespace wipecast::detail
