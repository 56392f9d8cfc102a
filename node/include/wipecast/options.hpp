#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include <wipecast/context.hpp>
#include <wipecast/diagnostic.hpp>
#include <wipecast/status.hpp>

namespace wipecast {

/// What `announce` does when the outbox is full.
enum class WhenFull : std::uint8_t {
    collapse,  ///< Replace the events never sent by a reset of their entity: coarser, but nothing is lost.
    wait,      ///< Wait for room, `Options::full_timeout` at most. Inside a listener it collapses instead.
};

/// Whether the node is fresh for everything that it subscribes to.
struct Freshness {
    bool fresh = false;
    std::string reason{};  ///< Why not.
};

struct Options {
    /// The broker's address (`tcp://`, `ipc://` or `inproc://`), or several with commas between, tried in turn.
    std::string broker = "tcp://127.0.0.1:7570";
    /// A label for status, receipts and `Event::origin`; it may repeat. By default the host name and process id.
    std::string name{};
    /// Where to get events, if the address that the broker gives cannot be reached from here.
    std::string events{};
    /// For a broker with keys, both of these (see keys.hpp): this node's secret key, and the broker's public one.
    std::string secret_key{};
    std::string broker_key{};
    /// Needed for `inproc://`. Without it the node has a network thread of its own.
    std::optional<Context> context{};
    /// Get events but hold no lease: the node is never fresh, and no receipt waits for it.
    bool observer = false;

    WhenFull when_full = WhenFull::collapse;
    /// With WhenFull::wait: how long `announce` waits for room before it throws Unavailable. By default, for ever.
    std::optional<std::chrono::milliseconds> full_timeout{};
    std::size_t outbox_events = 262144;
    std::size_t outbox_bytes = std::size_t{32} << 20;
    /// Events received but not yet applied. Beyond this the node leaves them with the broker, and fetches them later.
    std::size_t inbox_bytes = std::size_t{16} << 20;
    /// How long the destructor waits for the outbox to drain.
    std::chrono::milliseconds drain_timeout{3000};

    // The callbacks run one at a time on a thread of their own, so a stuck listener does not hold them up.
    // What they throw is ignored.

    /// A node used up its attempts at one of our events, or the broker refused one.
    std::function<void(const Failure&)> on_failure{};
    /// Freshness changed. A node begins unfresh, without a call.
    std::function<void(const Freshness&)> on_freshness{};
    DiagnosticHandler on_diagnostic{};

    /// For a cache that outlives this process. The broker remembers the node by its `name`, which one process holds at
    /// a time, until `Broadcaster::forget`. Its listeners first get a reset, and after a restart what they missed. They
    /// get an event only when the nodes that are not durable have applied it or are fenced.
    bool durable = false;
    /// With more events than this waiting for the listeners, resets replace them. 0 means never.
    std::size_t collapse_after = 0;
};

}  // namespace wipecast
