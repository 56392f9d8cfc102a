#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace wipecast {

using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

/// The counters of a node's caches of one entity, as of its last heartbeat. They are as in CacheStats.
struct CacheStatus {
    std::string entity{};
    std::uint64_t hits = 0;
    std::uint64_t misses = 0;
    std::uint64_t bypasses = 0;
    std::uint64_t evictions = 0;
    std::uint64_t entries = 0;
    std::uint64_t bytes = 0;
    std::uint64_t verified = 0;
    std::uint64_t unannounced = 0;

    bool operator==(const CacheStatus&) const = default;
};

/// One subscriber, as the broker sees it.
struct NodeStatus {
    std::string name{};
    std::uint64_t id = 0;
    std::string host{};
    std::vector<std::string> entities{};  ///< Sorted, without the built-in ones; at most the first 1,024.
    std::uint64_t entity_count = 0;       ///< How long `entities` would be in full.
    bool every_entity = false;            ///< It takes every entity, and `entities` is empty.
    bool observer = false;                ///< It holds no lease, so it is never fresh and never waited for.
    bool fresh = false;                   ///< For all of its entities.
    std::string reason{};                 ///< Why it is not fresh.
    std::uint64_t lag_events = 0;         ///< Accepted events that it has still to apply.
    std::chrono::milliseconds lag{};      ///< The age of the oldest of those.
    std::uint64_t retransmissions = 0;
    std::chrono::milliseconds silent_for{};
    /// The events address that it dials and cannot hear, so that it is served over control. Empty if it hears it.
    std::string unheard_events{};
    std::vector<CacheStatus> caches{};  ///< By entity.
    bool durable = false;
    /// It is durable, and no process answers for all of its entities. It is not fresh, but its cache may be serving.
    bool absent = false;
};

/// A subscriber that went silent for two leases without saying goodbye.
struct LostNode {
    std::string name{};
    std::uint64_t id = 0;
    std::string host{};
    WallTime last_heard{};
    bool replaced = false;  ///< Another process has joined under its name since.
};

/// A node used up its attempts at an event; or, with `node` empty, the broker refused an announcement.
/// With a node and no `attempts`, it is an unannounced write that `Cache::verify` found.
struct Failure {
    std::string node{};
    std::string entity{};
    std::string key{};
    std::uint64_t attempts = 0;
    std::string reason{};
    std::uint64_t sequence = 0;
    std::uint64_t node_id = 0;
    WallTime time{};
};

/// An event, or an announced reset, in the broker's log.
struct LoggedEvent {
    std::string entity{};
    std::string action{};  ///< "create", "update", "drop" or "reset".
    std::string key{};
    std::uint64_t sequence = 0;
    WallTime time{};  ///< When it reached the broker.
    std::string origin{};
    /// Subscribers, also lost and absent ones, that have still to apply it; 64 at most. One whose name a later process
    /// has taken is given as "NAME (earlier process)".
    std::vector<std::string> behind{};
    std::uint64_t behind_count = 0;  ///< How long `behind` would be in full.
    /// If false, other nodes may have missed it too: the broker has restarted since, or no longer lists them.
    bool behind_known = false;
};

/// Which logged events to read; by default all.
struct LogFilter {
    std::string entity{};
    std::optional<std::string> key{};   ///< A reset matches every key.
    std::chrono::milliseconds since{};  ///< Unless it is zero, only events no older than this.
};

/// Totals since the broker started.
struct Counters {
    std::uint64_t events = 0;
    std::uint64_t retransmissions = 0;
    std::uint64_t failures = 0;
    std::uint64_t resets = 0;     ///< Those that the broker ordered for one node.
    std::uint64_t malformed = 0;  ///< Frames dropped because they could not be read.
    std::uint64_t refused = 0;
};

enum class BrokerRole : std::uint8_t {
    leader,   ///< It serves the nodes. A broker that does not share its store always does.
    standby,  ///< It serves nobody, so it knows of no node, history or event.
};

struct BrokerStatus {
    std::string version{};
    std::uint64_t history = 0;
    std::uint64_t run = 0;
    std::chrono::milliseconds uptime{};
    std::chrono::milliseconds lease{};
    std::uint64_t entities = 0;
    std::uint64_t log_bytes = 0;
    Counters counters{};
    std::uint64_t store_bytes = 0;  ///< What the store takes on disk.
    BrokerRole role = BrokerRole::leader;
    std::uint64_t term = 0;  ///< Grows with each takeover. It is 0 unless the store is shared.
    std::string leader{};    ///< With a shared store, the address and host of the broker that leads, if it is known.
    std::string reason{};    ///< Why it stands by; or, on the leader, why its store takes no writes.
};

/// A guard, and how far its source has vouched.
struct SourceStatus {
    std::string name{};
    std::chrono::milliseconds max_lag{};
    /// The age of the oldest of its entities' watermarks; or of the guard, if one has none.
    std::chrono::milliseconds lag{};
    std::vector<std::string> entities{};   ///< Sorted.
    std::vector<std::string> withheld{};   ///< Those that it has not vouched for within `max_lag`.
    std::string reason{};                  ///< Why the first of those is withheld.
    std::vector<std::string> processes{};  ///< The nodes that serve it now; 16 at most.
    std::uint64_t backlog = 0;             ///< The largest that one of them reports.

    bool operator==(const SourceStatus&) const = default;
};

struct Status {
    BrokerStatus broker{};
    std::vector<NodeStatus> nodes{};      ///< Subscribers and absent durable nodes, by name.
    std::vector<LostNode> lost{};         ///< Those of the last five minutes that have not come back.
    std::vector<SourceStatus> sources{};  ///< By name.
};

}  // namespace wipecast
