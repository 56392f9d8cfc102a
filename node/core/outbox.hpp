#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "node/core/backlog.hpp"
#include "node/core/session.hpp"

namespace wipecast::detail {

/// Announcements from `add` until they settle: it sends them in order, resends the unanswered, and writes outcomes.
/// A member that throws std::bad_alloc has lost nothing: a new session sends again whatever is unanswered.
class Outbox {
public:
    Outbox(Volume limit, OutcomeFactory new_outcome, Session& session, NodeEffects& out)
        : limit_(limit), backlog_(std::move(new_outcome)), session_(&session), out_(&out) {}

    /// The key has been checked. If the outbox is full, it collapses. Throws InvalidInput for a bad entity.
    [[gnu::always_inline]] Claim add(std::string_view entity, PackedEvent event) {
        const bool was_full = full();
        Claim claim = backlog_.add(entity, event);
        if (was_full) collapse();
        return claim;
    }

    [[nodiscard]] bool full() const {
        return backlog_.volume().events + sent_volume_.events >= limit_.events ||
               backlog_.volume().bytes + sent_volume_.bytes >= limit_.bytes;
    }

    /// Whether `advance` would send anything new.
    [[nodiscard]] bool can_send() const {
        return session_->joined() && has_window() && (backlog_.sealed() > 0 || (backlog_.has_open() && may_seal()));
    }

    /// How many announcements the broker has not answered.
    [[nodiscard]] std::size_t unanswered() const;
    [[nodiscard]] std::vector<std::shared_ptr<const ChunkOutcome>> unanswered_outcomes() const;
    /// Of a chunk that has been sent and not answered; empty for any other.
    [[nodiscard]] std::string_view entity_of(std::uint64_t id) const;

    /// What the broker has said of why it accepts nothing; empty if it has not.
    [[nodiscard]] const std::string& stall() const { return stall_; }

    void on_session();
    void on_stalled(const Stalled& stalled);
    void on_accepted(const Accepted& accepted, Instant now);
    void on_refused(const Refused& refused);
    void on_settled(Settled& settled, Instant now);
    void advance(Instant now);
    [[nodiscard]] Instant next_deadline() const;
    /// Makes every outcome final.
    void close() noexcept;

private:
    struct Sent {
        Chunk chunk{};
        std::size_t weight = 0;
        std::size_t announcements = 0;
        std::shared_ptr<ChunkOutcome> outcome{};
    };
    struct Unsettled {
        std::uint64_t id = 0;
        Instant sure_at = never;  ///< By then the chunk has settled, whether or not the broker has told us.
        std::shared_ptr<ChunkOutcome> outcome{};
    };

    static constexpr std::size_t window_bytes = std::size_t{4} << 20;

    /// What has been sent cannot be collapsed, so it may take only half of the outbox.
    [[nodiscard]] bool has_window() const {
        return sent_.empty() || (sent_volume_.bytes < std::min(window_bytes, limit_.bytes / 2) &&
                                 sent_volume_.events < limit_.events / 2);
    }
    /// Part-filled drafts go once a round trip, so batches grow with the load.
    [[nodiscard]] bool may_seal() const {
        return bulk_round_until_ == never && (sent_.empty() || sent_.front().chunk.id > round_ends_at_);
    }
    void collapse() noexcept;
    void resend_all();
    void set_stall(std::string reason);
    void pop_sent();
    void pop_refused();
    void send(Instant now);

    Volume limit_;
    Backlog backlog_;
    Session* session_;
    NodeEffects* out_;

    std::deque<Sent> sent_;  ///< Consecutive ids, ending at `last_id_`.
    Volume sent_volume_;
    std::size_t on_the_way_ = 0;  ///< How many of `sent_`, from the front, need not be sent again yet.
    /// A refusal sets this limit to one and each acceptance raises it, so that refused chunks are not sent many times.
    std::size_t most_on_the_way_ = SIZE_MAX;
    std::uint64_t last_id_ = 0;
    std::uint64_t round_ends_at_ = 0;  ///< The id of the last chunk of this round.
    /// A round of many events lasts until it settles, since small frames cost the nodes more than the broker; but no
    /// longer than this, or a slow node would set the pace.
    Instant bulk_round_until_ = never;
    Instant resend_due_ = never;
    std::uint64_t resends_ = 0;
    bool collapse_reported_ = false;
    bool patient_ = false;            ///< The last chunk was alone, and only its receipt was waited for.
    bool wants_acceptances_ = false;  ///< Somebody has asked about one, so we are never patient again.

    std::deque<Unsettled> unsettled_;  ///< By id.
    StragglerRanges::weak_type last_ranges_;
    std::string stall_;
};

}  // namespace wipecast::detail
