#pragma once

#include <string>
#include <vector>

#include "broker/core/settings.hpp"
#include "node/core/backlog.hpp"
#include "tests/simulation/world.hpp"

namespace wipecast::sim {

enum class Fault : std::uint8_t {
    cut,
    lag,
    disconnect,
    pause_node,
    crash_node,
    close_node,
    slow_listeners,
    throwing_listeners,
    out_of_memory,
    churn,
    burst,
    pause_broker,
    crash_broker,
    restore_backup,
    stall_store,
    // Only where there are several brokers.
    stop_broker,
    cut_from_store,
    split_cluster,
    hide_broker,
    store_outage,
};

/// What one seed is made of. Each leaves out about half of all that can go wrong, so that the rest can go deep.
/// The defaults are a cluster in which nothing does. Chances are in percent.
struct Mix {
    BrokerSettings broker{.events_endpoint = "tcp://*:7571", .ack_timeout = 100ms, .lease = 1s};
    bool durable = false;
    bool lease_changes = false;  ///< From one run of the broker to the next.
    Duration commit_delay{};

    std::size_t brokers = 1;  ///< Several share one durable store.
    Millis term = 1s;
    bool terms_differ = false;        ///< From one start of a broker to the next.
    std::uint64_t store_mishaps = 0;  ///< That a request to the shared store, or its answer, is held up or lost.

    std::size_t nodes = 0;
    bool shelters_a_node = false;  ///< The first is spared every fault, to show that the others do not slow it.
    bool drift = false;
    Volume outbox{.events = 1000, .bytes = std::size_t{1} << 20};
    std::size_t inbox_bytes = std::size_t{1} << 20;
    std::uint64_t most_registrations = 5;  ///< When a node starts.
    std::uint64_t observers = 0;
    std::uint64_t every_listeners = 0;
    std::uint64_t hasty_registrations = 0;  ///< They do not wait for the broker.
    std::uint64_t first_revision_nodes = 0;
    std::uint64_t one_port_nodes = 0;  ///< They never reach the events socket.

    std::vector<Guard> guards{};  ///< The broker has them from its start, or else is given them during the storm.
    std::size_t followers = 0;    ///< The last nodes serve the sources, and do not write.
    Duration follower_delay{};    ///< The most that it takes for a turn.
    Duration commit_gap = 100ms;
    bool bulk_jobs = false;  ///< Followers stall for long, and suffer nothing else of their own.
    bool cube_is_unfed = false;
    std::uint64_t syncs = 0;

    std::size_t durable_names = 0;
    bool shelters_a_durable = false;  ///< To show that the other durable nodes do not slow it.
    Duration again{};                 ///< The most that a durable node's work goes on after its listener returns.
    std::uint64_t collapse_after = 0;

    Duration latency = 1ms;
    std::uint64_t loss = 0;
    std::uint64_t doubling = 0;
    std::uint64_t long_delays = 0;
    bool reorders = false;
    bool frames_outlive_connections = false;

    std::uint64_t throws = 0;
    std::uint64_t built_in_writes = 0;
    std::uint64_t reset_writes = 0;
    std::uint64_t forbidden_writes = 0;  ///< That a write is preceded by announcements which the key forbids.
    Duration load_time = 1ms;
    Duration write_gap = 100ms;
    Duration read_gap = 100ms;
    Duration fault_gap = 1s;
    std::vector<Fault> faults{};

    [[nodiscard]] static Mix draw(Random& random);
    void draw_sources(Random& random);
    void draw_durables(Random& random);
    /// Now and then aims the mix at an order of events that chance hardly ever brings.
    void draw_aim(Random& random);
    /// Often has the broker drop lost nodes from its list within a run.
    void draw_losses(Random& random);
    [[nodiscard]] Duration lease() const { return broker.lease; }
    [[nodiscard]] std::string text() const;
};

}  // namespace wipecast::sim
