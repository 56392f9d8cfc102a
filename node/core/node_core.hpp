#pragma once

#include <cassert>
#include <cstdint>
#include <memory>
#include <new>
#include <string_view>

#include "node/core/freshness_monitor.hpp"
#include "node/core/outbox.hpp"
#include "node/core/sources.hpp"
#include "node/core/syncs.hpp"

namespace wipecast::detail {

struct NodeSettings {
    Hello identity{};  ///< Its id, name, host and whether it observes or is durable.
    Secret secret = 0;
    bool has_key = false;
    Volume outbox{.events = 262144, .bytes = std::size_t{32} << 20};
    std::size_t inbox_bytes = std::size_t{16} << 20;
    OutcomeFactory new_outcome = [] { return std::make_shared<ChunkOutcome>(); };
    std::uint64_t collapse_after = 0;
};

struct Announced {
    Claim claim{};
    bool must_advance = false;  ///< Most events only join a draft, and leave nothing to do.
};

/// The node's half of the protocol, without I/O. Equal calls in equal order give equal effects, which are added to
/// `out`. One thread at a time; `now` never goes back, and is read after the message was received.
/// After any calls that change it, call `advance`, carry out the effects, and come back at `next_deadline`.
/// If an `on_` member, `advance` or a member for evictions throws std::bad_alloc, call `start_over` before any other.
/// The rest see to that themselves.
class NodeCore {
public:
    NodeCore(NodeSettings settings, NodeEffects& out, Instant now);
    // Its parts point at each other.
    NodeCore(const NodeCore&) = delete;
    NodeCore& operator=(const NodeCore&) = delete;

    /// The control connection came up or went down. After a `dial` it counts as down.
    void on_link(bool up, Instant now) { session_.on_link(up, now); }
    /// The broker refused the connection itself.
    void on_turned_away(const Reason& reason) { session_.on_rejected(reason.text, reason.code); }
    /// Where a `dial_events` led, for people.
    void on_events_address(std::string address) { subscriber_.channel().set_address(std::move(address)); }
    void on_control_frame(std::string_view frame, Instant now);
    /// The whole frame, with its topic.
    void on_events_frame(std::string_view frame, Instant now);

    /// The key has been checked. If the outbox is full, it collapses. Throws InvalidInput for a bad entity.
    [[gnu::always_inline]] Announced announce(std::string_view entity, PackedEvent event) {
        assert(!closed_);
        const bool was_full = outbox_.full();
        Announced announced{outbox_.add(entity, event)};
        // Only an event that begins a draft, or collapses the outbox, gives us anything new to send.
        announced.must_advance = (announced.claim.index == 0 || was_full) && (outbox_.can_send() || out_->wake.changed);
        return announced;
    }
    /// Throws InvalidInput for bad entities.
    Claim sync(std::vector<std::string> entities) { return syncs_.add(std::move(entities)); }
    [[nodiscard]] Sources& sources() { return sources_; }
    [[nodiscard]] CacheReports& cache_reports() { return session_.cache_reports(); }
    [[nodiscard]] Grace grace() const { return session_.grace(subscriber_.max_lag()); }
    /// Asks once, if there is a session; the answer comes as `reports`.
    void ask(const Query& query);

    // Whoever subscribes to anything subscribes to the built-in entities too, before the next `advance`.
    // Subscribing may throw std::bad_alloc, and must then be undone. Unsubscribing never fails.
    void subscribe(std::string_view entity, Instant now);
    /// Says who hears an entity that we subscribe to by name. Until then it has listeners and no cache.
    void set_audience(std::string_view entity, Audience audience) noexcept;
    /// Call it before subscribing for a listener. On a durable node, one that joins a stream under way owes a reset.
    void on_new_listener(std::span<const std::string> entities, bool every) noexcept {
        attempt([&] { subscriber_.on_new_listener(entities, every); });
    }
    void unsubscribe(std::string_view entity) noexcept;
    void set_every(bool every, Instant now);
    [[nodiscard]] Barrier pass_barrier(std::span<const std::string> entities, bool every, Instant began,
                                       Instant now) noexcept;
    void skip_barrier(std::span<const std::string> entities, bool every) noexcept;
    /// A FreshUntil for each of these entities, to which we subscribe by name.
    [[nodiscard]] std::vector<std::shared_ptr<const FreshUntil>> share_freshness(std::span<const std::string> entities);

    /// What the caches must drop, one job at a time and whatever the listeners do. None once closing has begun.
    [[nodiscard]] bool may_have_eviction() const { return !closing() && inbox_.may_have_eviction(); }
    [[nodiscard]] std::optional<Job> take_eviction(Instant now) {
        return closing() ? std::nullopt : inbox_.take_eviction(now);
    }
    void finish_eviction(const Job& eviction, Instant now) { inbox_.finish_eviction(eviction, now); }

    /// The same for the listeners: `finish` one job before taking another. Taking needs no `advance`, unless there is
    /// no job and `must_advance_before_idling` says so.
    [[nodiscard]] bool must_advance_before_idling() const {
        return inbox_.has_unacked_job() || must_report_start_over_;
    }
    [[nodiscard]] std::optional<Job> take_job() noexcept;
    void finish(const Job& job, JobResult result, Instant now) noexcept;

    /// For a durable node's listener, whose work on an event goes on after it returns: see Inbox.
    [[nodiscard]] Hold hold(std::string_view entity) { return inbox_.hold(entity); }
    void release(const Hold& hold, Instant now) noexcept {
        attempt([&] { inbox_.release(hold, now); });
    }

    /// Mends whatever a failed allocation left half done, and needs no memory itself. The outbox and the wish to
    /// subscribe stay. The node stops being fresh, joins again, and resets each entity.
    void start_over() noexcept;

    void begin_closing(Instant deadline) { close_by_ = std::min(close_by_, deadline); }
    /// Closes if dispatch has ended and the outbox is empty, or else at the deadline: it stops being fresh, ends every
    /// ticket and says goodbye. Then carry out the effects without an `advance`; no frame or event may follow.
    void close_if_due(bool dispatch_ended, Instant now) noexcept;
    [[nodiscard]] bool closing() const { return close_by_ != never; }
    [[nodiscard]] bool closed() const { return closed_; }
    /// How many announcements the broker has not answered, or had not when we closed.
    [[nodiscard]] std::size_t unsent() const { return closed_ ? unsent_ : outbox_.unanswered(); }

    void advance(Instant now);
    [[nodiscard]] Instant next_deadline() const;

    [[nodiscard]] const Session& session() const { return session_; }
    [[nodiscard]] const Outbox& outbox() const { return outbox_; }
    [[nodiscard]] const Inbox& inbox() const { return inbox_; }
    [[nodiscard]] const Subscriber& subscriber() const { return subscriber_; }
    [[nodiscard]] const FreshnessMonitor& freshness() const { return freshness_; }

private:
    /// Runs `change`. If memory runs out, it starts over and returns false.
    template <typename Change>
    bool attempt(const Change& change) noexcept {
        try {
            change();
            return true;
        } catch (const std::bad_alloc&) {
            start_over();
            return false;
        }
    }

    void on_session_message(BrokerMessage& message, Instant now);
    void on_events(Events& events, bool replayed, Instant now);
    void on_malformed();
    void unsubscribe_all(Instant now);

    NodeEffects* out_;
    Session session_;
    Outbox outbox_;
    Sources sources_;
    Syncs syncs_;
    Inbox inbox_;
    Subscriber subscriber_;
    FreshnessMonitor freshness_;
    std::uint64_t malformed_ = 0;
    Instant close_by_ = never;
    bool closed_ = false;
    bool must_report_start_over_ = false;
    std::size_t unsent_ = 0;
};

}  // namespace wipecast::detail
