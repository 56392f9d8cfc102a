#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wipecast/event.hpp>

#include "node/core/session.hpp"
#include "node/core/stream.hpp"

namespace wipecast::detail {

/// Events from their arrival until they are applied: order, gaps, resets, jobs, and acks.
/// Each event or reset is handed out once as an eviction, if a cache hears it, and only after that as a job for the
/// listeners. The two have separate queues, so an entity without listeners never waits for one.
class Inbox {
public:
    using Entry = Streams::value_type;

    Inbox(std::size_t limit_bytes, std::uint64_t collapse_after, Session& session, NodeEffects& out)
        : limit_bytes_(limit_bytes), collapse_after_(collapse_after), session_(&session), out_(&out) {}

    [[nodiscard]] Streams& streams() { return streams_; }
    [[nodiscard]] const Streams& streams() const { return streams_; }
    [[nodiscard]] Entry* find(std::string_view entity);  ///< Null if there is no such stream.
    /// Makes the stream if there is none.
    Entry& open(std::string_view entity);
    Streams::iterator erase(Streams::iterator stream);
    /// Forgets all that belongs to the old history.
    void restart(Entry& entry);
    /// Forgets every event and cursor, in whatever state they are. Each named stream then owes a reset.
    void start_over() noexcept;
    /// Gives a stream its first cursor.
    void start(Entry& entry, Sequence after, Instant now);

    void set_audience(Entry& entry, Audience audience);
    void owe_joining_reset(Entry& entry, std::string reason);
    /// While a subscription to every entity has no start, the joining reset of `all` could not cover it.
    void set_every(bool every, bool started);

    void on_batch(Entry& entry, Batch batch, bool replayed, Instant now);
    void on_retry(const Retry& retry);
    void on_reset(Entry& entry, const ResetOrder& order, Instant now);

    /// Collapses the entities' waiting events if they are too many in all. It looks at every stream.
    void collapse_total(Instant now);

    // For a durable node.
    void on_safe(Entry& entry, Sequence through, Instant now);
    /// Acks tell the broker of the last `Subscribed` that we have taken in.
    void set_request(std::uint64_t request) { request_ = request; }
    /// Until the broker knows of a dropped entity, our progress on the others must not move the cursor for that one
    /// too.
    void set_dropping(bool dropping) { dropping_ = dropping; }
    /// Whether a listener or a cache has been given an event of a built-in entity.
    [[nodiscard]] bool has_delivered_built_in() const { return has_delivered_built_in_; }
    /// Call it during a job of the entity. A hold ends by itself with its stream, which then owes a reset or resumes.
    [[nodiscard]] Hold hold(std::string_view entity);
    void release(const Hold& hold, Instant now);
    /// The safe events that wait after `after`, up to the first reset and `most` at most.
    [[nodiscard]] std::vector<Event> upcoming(std::string_view entity, Sequence after, std::size_t most) const;

    [[nodiscard]] bool may_have_eviction() const { return !ready_to_evict_.empty(); }
    /// One at a time: finish it before taking another. A job may be under way meanwhile.
    [[nodiscard]] std::optional<Job> take_eviction(Instant now);
    void finish_eviction(const Job& eviction, Instant now);

    [[nodiscard]] bool may_have_job() const { return !ready_.empty(); }
    /// One job at a time: `finish` it before taking another.
    [[nodiscard]] std::optional<Job> take_job();
    void finish(const Job& job, JobResult result, Instant now);

    /// Tells the broker of this stream no later than `by`.
    void owe_ack(Entry& entry, Instant by);
    void send_acks();
    [[nodiscard]] bool has_unacked_job() const { return applied_unacked_since_ != never; }
    void advance(Instant now);
    [[nodiscard]] Instant next_deadline() const;

    /// The entities whose `fresh_until` has changed since this list was last cleared.
    [[nodiscard]] std::vector<std::string>& freshness_changes() { return freshness_changes_; }

private:
    [[nodiscard]] bool has_listeners(const Stream& stream) const { return every_ || stream.audience.listeners; }
    [[nodiscard]] bool has_room(const Stream& stream, std::size_t weight) const;
    void mark_ready(Entry& entry);
    void mark_all_ready();
    [[nodiscard]] bool waits_for_all(std::string_view entity) const;
    void owe(Entry& entry, OwedReset reset);
    /// Lets go of the events that a reset up to `through` stands for.
    void skip_through(Entry& entry, Sequence through, Instant now);
    /// Whether the other nodes have had what the stream's next job is for.
    [[nodiscard]] static bool is_safe(const Stream& stream);
    /// The events that a collapse would replace now.
    [[nodiscard]] std::uint64_t collapsible(const Stream& stream) const;
    void collapse(Entry& entry, Instant now);
    void collapse_if_behind(Entry& entry, Instant now);
    void drop_through(Stream& stream, Sequence through);
    void take_ahead(Entry& entry);
    void finish_reset(Entry& entry, const OwedReset& ran, JobResult result, Instant now);
    void finish_events(Entry& entry, Sequence from, JobResult result);
    void pass_on_evicted(Entry& entry, Instant now);
    void after_applying(Entry& entry, Instant now);
    void make_room_known(Entry& entry, Instant now);

    std::size_t limit_bytes_;
    std::uint64_t collapse_after_;  ///< 0 for never.
    Session* session_;
    NodeEffects* out_;
    Streams streams_;
    std::uint64_t last_serial_ = 0;
    bool every_ = false;
    bool every_started_ = false;
    bool has_delivered_built_in_ = false;
    bool dropping_ = false;

    std::size_t bytes_ = 0;  ///< In every stream's `queue` and `ahead`.
    std::set<std::string> full_;
    Fifo<std::string> ready_;
    Fifo<std::string> ready_to_evict_;
    std::set<std::pair<Instant, std::string>> reset_retries_;

    std::vector<std::string> acks_owed_;
    Instant ack_due_ = never;
    Instant applied_unacked_since_ = never;
    std::uint64_t last_ack_ = 0;
    std::uint64_t request_ = 0;
    std::vector<std::string> freshness_changes_;
};

}  // namespace wipecast::detail
