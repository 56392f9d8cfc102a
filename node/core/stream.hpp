#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lib/containers/fifo.hpp"
#include "node/core/lease.hpp"

namespace wipecast::detail {

/// Names a listener to the core, which never sees one.
using ListenerId = std::uint64_t;

/// Who on this node hears an entity.
struct Audience {
    bool caches = false;
    bool listeners = true;  ///< By its name. A subscriber to every entity is a listener of each.
};

struct OwedReset {
    Sequence through = 0;
    std::string reason{};
    /// It is owed because delivery began late or anew. The one of `all` then covers the other built-in entities and,
    /// for a subscriber to every entity, the rest too; so those wait for it.
    bool joining = false;
    /// It is owed for no other cause, so a listener need hear only the one reset that covers it.
    bool only_joining = false;
    std::uint64_t serial = 0;  ///< Changes when another reset is merged into it, so that it runs again.
    std::uint64_t throws = 0;
    std::vector<ListenerId> threw{};
    Instant retry_at = long_ago;
    bool evicted = false;  ///< The caches have had it, so the listeners may.
};

/// The node's state on one entity.
struct Stream {
    std::uint64_t epoch = 0;  ///< Never repeats, and changes when a job under way loses its meaning.
    bool named = false;       ///< Subscribed by name, and not only as part of a subscription to every entity.
    Audience audience{};
    bool started = false;  ///< It has a cursor, so no later event can be missed unnoticed.

    /// It had events before a scan that did not list it, so the broker may have forgotten later ones.
    bool may_be_forgotten = false;

    bool confirmed = false;            ///< The broker serves it in this session.
    std::uint64_t asked_in = 0;        ///< The request of this session that added it, or 0.
    std::uint64_t confirmed_beat = 0;  ///< Only heartbeats after this one cover it.
    Lease lease{};
    bool withheld = false;         ///< The latest grant left this entity out.
    std::string lagging_source{};  ///< Why, if it was for a source.

    Sequence received = 0;
    Sequence evicted = 0;               ///< The caches have had these events, or a reset in their place.
    Sequence applied = 0;               ///< So have the listeners. Invariant: applied <= evicted <= received.
    Sequence seen = 0;                  ///< The highest event that has come, kept or not.
    Fifo<Batch> queue{};                ///< Holds the events up to `received` that are not applied or owed a reset.
    std::map<Sequence, Batch> ahead{};  ///< Batches that came before their turn, by first event.
    bool full = false;                  ///< We dropped a batch for want of room, and have not asked for it since.

    std::uint64_t throws = 0;  ///< How often listeners have thrown at event `applied` + 1.
    bool blocked = false;      ///< Waiting for the broker to retransmit that event.
    std::string trouble{};
    /// The listeners that have still to take that event. The list outlasts a reset that does not cover the event.
    std::vector<ListenerId> threw{};
    std::optional<OwedReset> owed{};

    /// On a durable node, the listeners get nothing beyond this.
    Sequence safe = 0;
    std::set<std::pair<Sequence, std::uint64_t>> holds{};  ///< The `from` and `serial` of each Hold.
    /// Until then the rest of a burst is collapsed sooner. It is `never` while a collapse has still to be applied.
    Instant burst_until = long_ago;

    bool ack_owed = false;
    bool ready = false;           ///< It is in the queue of streams that may have a job.
    bool ready_to_evict = false;  ///< The same for evictions.
    bool evicting = false;        ///< The eviction that is under way is this stream's.

    [[nodiscard]] bool needs_eviction() const { return (owed && !owed->evicted) || evicted < received; }
    [[nodiscard]] Instant fresh_until() const { return owed ? long_ago : lease.until(); }
};

using Streams = std::map<std::string, Stream, std::less<>>;

/// Keeps a durable node's stored cursor before an event that is applied, but whose work is not over.
struct Hold {
    std::string entity{};
    Sequence from = 0;  ///< 0 for a joining reset.
    std::uint64_t serial = 0;
};

/// One turn of the caches or of the listeners: a reset, or the rest of a batch.
struct Job {
    std::string entity{};
    std::uint64_t epoch = 0;
    std::optional<OwedReset> reset{};
    Batch batch{};
    Sequence from = 0;  ///< The first event to deliver.
    /// If not empty, the reset, or the first event, is for these listeners alone: the others have had it.
    std::vector<ListenerId> only{};
    std::vector<Block> following{};  ///< An eviction also takes the blocks of the small batches after its own.
    std::uint64_t following_count = 0;

    [[nodiscard]] Sequence last() const { return batch.last() + following_count; }
};

struct JobResult {
    std::uint64_t done = 0;           ///< How many events, or resets, every listener has taken. A job may stop early.
    std::vector<ListenerId> threw{};  ///< The listeners that threw at the one after those.
    std::string trouble{};
};

}  // namespace wipecast::detail
