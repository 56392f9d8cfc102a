#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "lib/src/topic.hpp"
#include "node/core/session.hpp"

namespace wipecast::detail {

/// Looks after the connection that brings broadcasts: its topics, whether they are in force, and whether it is alive.
/// Nothing is lost without it, since the broker retransmits what is not acknowledged; it only makes delivery prompt.
class EventsChannel {
public:
    EventsChannel(std::uint64_t node_id, const Session& session, NodeEffects& out)
        : node_id_(node_id), session_(&session), out_(&out) {}

    void add(std::string topic);
    void remove(std::string topic);
    /// The broker has echoed a probe sent after the last `add`, or we have waited long enough for that.
    [[nodiscard]] bool topics_in_force() const { return !must_probe_ && probe_.empty(); }

    void on_session();
    void on_frame(std::string_view frame, Instant now);
    /// Only while the session is joined.
    void advance(Instant now);
    [[nodiscard]] Instant next_deadline() const { return std::min(redial_due_, probe_due_); }

private:
    void end_probe();

    std::uint64_t node_id_;
    const Session* session_;
    NodeEffects* out_;
    std::size_t topics_ = 0;
    Instant redial_due_ = never;  ///< `never` until it is dialled in this session.
    bool silence_reported_ = false;
    bool must_probe_ = false;
    std::uint64_t last_probe_ = 0;
    std::string probe_;  ///< The topic whose echo we wait for, or empty.
    Instant probe_due_ = never;
};

}  // namespace wipecast::detail
