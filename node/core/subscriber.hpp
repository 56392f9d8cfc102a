#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "node/core/events_channel.hpp"
#include "node/core/inbox.hpp"

namespace wipecast::detail {

inline constexpr const char* late_reason = "it was registered before the broker confirmed the subscription";

/// Where a registration stands in its wait for the broker to confirm its subscriptions.
struct Barrier {
    enum class State : std::uint8_t {
        waiting,    ///< Ask again after a change, or at `until`.
        confirmed,  ///< No later event can be missed.
        late,       ///< The broker is silent. The caller may go on, and listeners get a reset when delivery begins.
    };
    State state = State::waiting;
    Instant until = never;
};

/// Keeps the broker's idea of our subscriptions equal to ours, one request at a time, and takes in its grants.
class Subscriber {
public:
    Subscriber(std::uint64_t node_id, bool observer, Session& session, Inbox& inbox, NodeEffects& out)
        : observer_(observer), session_(&session), inbox_(&inbox), out_(&out), channel_(node_id, session, out) {}

    void subscribe(std::string_view entity, Instant now);
    void on_new_listener(std::span<const std::string> entities, bool every);
    void unsubscribe(std::string_view entity);
    void set_every(bool every, Instant now);
    /// For a registration, made at `began`, of `entities` and the built-in ones, and perhaps of `every` entity.
    [[nodiscard]] Barrier pass_barrier(std::span<const std::string> entities, bool every, Instant began, Instant now);
    /// For a registration that does not wait: each of its subscriptions that has not started owes a reset.
    void skip_barrier(std::span<const std::string> entities, bool every);

    [[nodiscard]] bool every() const { return every_; }
    /// The broker has confirmed everything in this session.
    [[nodiscard]] bool confirmed() const;
    /// How long we are fresh for the entities that have no stream yet.
    [[nodiscard]] Instant rest_fresh_until() const { return rest_.until(); }
    /// The stream for an entity that the broker speaks of; null if we do not subscribe to it.
    [[nodiscard]] Inbox::Entry* stream_for(std::string_view entity, Instant now);
    /// Whether a scan has overtaken this broadcast. Its entity may be forgotten, and its events heard before a reset.
    [[nodiscard]] bool is_overtaken(std::string_view entity, Position sent_at) const;

    /// Forgets all but what we want to subscribe to, which the next session asks for.
    void start_over() noexcept;
    void on_session(bool new_history);
    void on_subscribed(const Subscribed& reply, Position sent_at, Instant now);
    void on_grant(Grant& grant, Instant now);
    [[nodiscard]] EventsChannel& channel() { return channel_; }
    void advance(Instant now);
    [[nodiscard]] Instant next_deadline() const;
    /// The longest of the broker's guards, as of its last grant.
    [[nodiscard]] Millis max_lag() const { return max_lag_; }

private:
    struct Outstanding {
        Subscribe request{};
        Instant first_sent = long_ago;
        Instant resend_due = never;
    };

    void owe_joining_reset(std::string_view entity, const char* reason);
    void began_late(std::string_view entity);
    void forget_every();
    void erase_unnamed();
    [[nodiscard]] bool has_request() const;
    [[nodiscard]] Subscribe next_request();
    void confirm(Inbox::Entry& entry, const Start& start, Instant asked, Instant now);
    void finish_scan(Instant now);
    void take_grant(Inbox::Entry& entry, Sequence head, Instant until, Instant now);

    bool observer_;
    Session* session_;
    Inbox* inbox_;
    NodeEffects* out_;
    EventsChannel channel_;

    std::set<std::string, std::less<>> to_add_;
    std::set<std::string, std::less<>> to_drop_;
    std::set<std::string, std::less<>> refused_;  ///< Entities to ask for again after the next grant.
    std::string refusal_;
    bool must_complete_ = false;  ///< The broker may hold subscriptions of an earlier session.
    std::uint64_t last_request_ = 0;
    std::optional<Outstanding> outstanding_;
    Grant partial_grant_;
    /// A registration has waited a whole lease, and the broker has not answered since. Others do not wait again.
    bool waited_in_vain_ = false;

    bool every_ = false;
    bool every_started_ = false;    ///< An entity without a stream has had no event since we subscribed.
    bool every_confirmed_ = false;  ///< The scan has finished in this session.
    std::uint64_t every_confirmed_beat_ = 0;
    std::string scanned_through_;
    Instant scan_began_ = never;
    Position scan_ended_ = 0;
    Lease rest_;
    Millis max_lag_{};
};

}  // namespace wipecast::detail
