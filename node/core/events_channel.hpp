#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "lib/wire/topic.hpp"
#include "node/core/session.hpp"

namespace wipecast::detail {

/// Looks after the connection that brings broadcasts: its topics, whether they are in force, and whether it is alive.
/// While it is not, the session asks the broker for events on the control channel.
class EventsChannel {
public:
    EventsChannel(std::uint64_t node_id, Session& session, NodeEffects& out)
        : node_id_(node_id), session_(&session), out_(&out) {}

    void add(std::string topic);
    void remove(std::string topic);
    /// The broker has echoed a probe sent after the last `add`, or there is no use in waiting for that.
    [[nodiscard]] bool topics_in_force() const { return !must_probe_ && probe_.empty(); }

    void set_address(std::string address) { address_ = std::move(address); }
    void on_session();
    /// A message of our broker's run has come.
    void on_broadcast(Instant now);
    void on_echo(std::string_view frame, Instant now);
    /// Events have come on the control channel, perhaps because this one has died.
    void on_retransmission(Instant now);
    /// Only while the session is joined.
    void advance(Instant now);
    [[nodiscard]] Instant next_deadline() const { return std::min(redial_due_, probe_due_); }

private:
    void begin_probe(Instant now);
    void end_probe();
    [[nodiscard]] const std::string& address() const {
        return address_.empty() ? session_->welcome().events : address_;
    }

    std::uint64_t node_id_;
    Session* session_;
    NodeEffects* out_;
    std::string address_;
    std::size_t topics_ = 0;
    Instant redial_due_ = never;  ///< `never` until it is dialled in this session.
    Instant last_heard_ = long_ago;
    bool silence_reported_ = false;
    bool must_probe_ = false;
    std::uint64_t last_probe_ = 0;
    std::string probe_;  ///< The topic whose echo we wait for, or empty.
    Instant probe_due_ = never;
    bool heard_during_probe_ = false;
};

}  // namespace wipecast::detail
