#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "node/core/freshness_monitor.hpp"
#include "node/core/outbox.hpp"

namespace wipecast::detail {

struct NodeSettings {
    Hello identity{};  ///< Its id, name, host and whether it observes.
    Secret secret = 0;
    bool has_key = false;
    Volume outbox{.events = 262144, .bytes = std::size_t{32} << 20};
    std::size_t inbox_bytes = std::size_t{16} << 20;
    std::shared_ptr<NodeLock> node_lock{};
};

/// The node's half of the protocol, without I/O. Equal calls in equal order give equal effects.
/// One thread at a time; `now` never goes back, and is read after the message was received.
/// After any calls here or to its parts, call `advance`, carry out the effects, and come back at `next_deadline`.
class NodeCore {
public:
    NodeCore(NodeSettings settings, Instant now);
    ~NodeCore() = default;
    // Its parts point at each other.
    NodeCore(const NodeCore&) = delete;
    NodeCore& operator=(const NodeCore&) = delete;
    NodeCore(NodeCore&&) = delete;
    NodeCore& operator=(NodeCore&&) = delete;

    /// The control connection came up or went down. After a `dial` it counts as down.
    void on_link(bool up, Instant now) { session_.on_link(up, now); }
    /// The broker refused the connection itself.
    void on_turned_away(const Reason& reason) { session_.on_rejected(reason.text, reason.code); }
    /// Where a `dial_events` led, for people.
    void on_events_address(std::string address) { subscriber_.channel().set_address(std::move(address)); }
    void on_control_frame(std::string_view frame, Instant now);
    /// The whole frame, with its topic.
    void on_events_frame(std::string_view frame, Instant now);

    /// Asks once, if there is a session; the answer comes as `reports`.
    void ask(const Query& query);
    /// Stops being fresh, gives up every subscription, and goes on announcing.
    void unsubscribe_all(Instant now);
    /// The same, then ends every ticket and says goodbye. No input may follow.
    void close(Instant now);

    void advance(Instant now);
    [[nodiscard]] Instant next_deadline() const;
    /// Calls add to these, and the caller removes what it has carried out.
    [[nodiscard]] NodeEffects& effects() { return out_; }

    [[nodiscard]] const Session& session() const { return session_; }
    [[nodiscard]] Outbox& outbox() { return outbox_; }
    [[nodiscard]] Inbox& inbox() { return inbox_; }
    [[nodiscard]] Subscriber& subscriber() { return subscriber_; }
    [[nodiscard]] FreshnessMonitor& freshness() { return freshness_; }

private:
    void on_session_message(BrokerMessage& message, Instant now);
    void on_events(Events& events, bool replayed, Instant now);
    void on_malformed();

    NodeEffects out_;
    Session session_;
    Outbox outbox_;
    Inbox inbox_;
    Subscriber subscriber_;
    FreshnessMonitor freshness_;
    std::uint64_t malformed_ = 0;
};

}  // namespace wipecast::detail
