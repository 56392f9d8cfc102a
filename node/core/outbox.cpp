#include "node/core/outbox.hpp"

#include <algorithm>
#include <cassert>
#include <new>

#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {

namespace {

constexpr std::size_t bulk_events = 256;
constexpr Volume roomy_outbox{.events = 262144, .bytes = std::size_t{16} << 20};
constexpr Duration longest_bulk_round = Millis(20);

}  // namespace

std::size_t Outbox::unanswered() const {
    std::size_t count = backlog_.announcements();
    for (const Sent& sent : sent_) count += sent.announcements;
    return count;
}

std::vector<std::shared_ptr<const ChunkOutcome>> Outbox::unanswered_outcomes() const {
    std::vector<std::shared_ptr<const ChunkOutcome>> outcomes;
    outcomes.reserve(sent_.size());
    for (const Sent& sent : sent_) outcomes.push_back(sent.outcome);
    backlog_.add_outcomes_to(outcomes);
    return outcomes;
}

std::string_view Outbox::entity_of(std::uint64_t id) const {
    if (sent_.empty() || id < sent_.front().chunk.id || id > last_id_) return {};
    return sent_[id - sent_.front().chunk.id].chunk.entity;
}

void Outbox::collapse() noexcept {
    round_ends_at_ = last_id_;
    try {
        backlog_.collapse(false);
        const Volume& left = backlog_.volume();
        if (left.events > 1 && (left.events > limit_.events / 4 || left.bytes > limit_.bytes / 4) &&
            session_->welcome().may_reset_all) {
            backlog_.collapse(true);
        }
        if (collapse_reported_) return;
        out_->report(Diagnostic::Level::warning, Code::outbox_full,
                     "the outbox is full; its unsent events become resets of their entities");
        collapse_reported_ = out_->wake.changed = true;
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the event is queued, and the next tries again.
    }
}

void Outbox::resend_all() {
    on_the_way_ = 0;
    resend_due_ = never;
}

void Outbox::pop_sent() {
    sent_volume_.events -= sent_.front().chunk.count;
    sent_volume_.bytes -= sent_.front().weight;
    sent_.pop_front();
    on_the_way_ -= std::min<std::size_t>(on_the_way_, 1);
    resend_due_ = never;
    resends_ = 0;
    set_stall({});
    out_->wake.accepted = true;
}

void Outbox::set_stall(std::string reason) {
    if (reason == stall_) return;
    stall_ = std::move(reason);
    out_->wake.changed = true;
}

void Outbox::on_session() {
    resend_all();
    set_stall({});
}

void Outbox::on_stalled(const Stalled& stalled) {
    if (!sent_.empty()) set_stall(printable(stalled.reason));
}

void Outbox::pop_refused() {
    while (!sent_.empty() && sent_.front().outcome->state == Receipt::State::refused) {
        pop_sent();
        // The broker dropped all that followed it, and may refuse the next too.
        resend_all();
        most_on_the_way_ = 1;
    }
}

void Outbox::on_accepted(const Accepted& accepted, Instant now) {
    // No grant from before the acceptance outlives `settles_within`. The rest allows for our clock, and gives the
    // broker's receipt, which has the detail, time to come first.
    const Duration within = accepted.settles_within;
    const Instant sure_at =
        now + within + (within / 8) + std::min<Duration>(session_->welcome().ack_timeout, within / 4);
    while (!sent_.empty() && sent_.front().chunk.id <= accepted.through) {
        ChunkOutcome& outcome = *sent_.front().outcome;
        assert(outcome.state == Receipt::State::queued && !outcome.follows);
        if (accepted.startup_wait > Millis::zero()) {
            outcome.reason = {Code::starting, "the broker has just started, and waits " +
                                                  format_duration(accepted.startup_wait) +
                                                  " more for any lease from before to run out"};
        }
        unsettled_.push_back({.id = sent_.front().chunk.id, .sure_at = sure_at, .outcome = sent_.front().outcome});
        outcome.state = Receipt::State::accepted;
        outcome.accepted = true;
        pop_sent();
        if (most_on_the_way_ != SIZE_MAX) ++most_on_the_way_;
        pop_refused();
    }
    if (sent_.empty() && backlog_.volume().events == 0) collapse_reported_ = false;
}

void Outbox::on_refused(const Refused& refused) {
    if (entity_of(refused.id).empty()) return;
    const Sent& sent = sent_[refused.id - sent_.front().chunk.id];
    if (sent.outcome->is_final()) return;
    Reason reason{refused.code == Code::none ? Code::refused : refused.code, printable(refused.reason)};
    out_->report(Diagnostic::Level::error, Code::refused,
                 "the broker refused " + std::to_string(sent.announcements) + " announcement(s) of " +
                     quote(sent.chunk.entity) + ": " + reason.text);
    out_->failures.push_back({.entity = sent.chunk.entity,
                              .key = std::string(BlockReader(*sent.chunk.block).next().key),
                              .reason = reason.text});
    out_->make_final(*sent.outcome, Receipt::State::refused, std::move(reason));
    out_->wake.accepted = true;
    pop_refused();
}

void Outbox::on_settled(Settled& settled, Instant now) {
    // While nodes are dead, message after message brings the same list, and tickets may be kept for long.
    if (settled.ranges) {
        if (StragglerRanges last = last_ranges_.lock(); last && *last == *settled.ranges)
            settled.ranges = std::move(last);
        last_ranges_ = settled.ranges;
    }
    for (ChunkReceipt& receipt : settled.receipts) {
        // A receipt for a chunk that is still unanswered means that its acceptance was lost or overtaken.
        if (!sent_.empty() && receipt.id >= sent_.front().chunk.id) {
            on_accepted({.through = receipt.id, .settles_within = session_->welcome().lease}, now);
        }
        const auto found = std::ranges::lower_bound(unsettled_, receipt.id, {}, &Unsettled::id);
        if (found == unsettled_.end() || found->id != receipt.id || found->outcome->is_final()) continue;
        ChunkOutcome& outcome = *found->outcome;
        outcome.detailed = true;
        wants_acceptances_ = wants_acceptances_ || outcome.acceptance_awaited;
        patient_ = outcome.receipt_awaited && !wants_acceptances_ && receipt.id == last_id_ && unsettled_.size() == 1;
        if (receipt.first != 0) outcome.ranges = settled.ranges;
        outcome.settled = std::move(receipt);
        out_->make_final(outcome, Receipt::State::settled, {});
    }
}

void Outbox::advance(Instant now) {
    for (; !unsettled_.empty(); unsettled_.pop_front()) {
        ChunkOutcome& outcome = *unsettled_.front().outcome;
        if (outcome.is_final()) continue;
        if (unsettled_.front().sure_at > now) break;
        out_->make_final(
            outcome, Receipt::State::settled,
            {Code::receipt_lost, "no receipt came from the broker, but every lease from before the event has run out"});
    }
    if (now >= bulk_round_until_ || (sent_.empty() && unsettled_.empty())) bulk_round_until_ = never;
    if (!session_->joined()) return;
    if (now >= resend_due_) {
        ++resends_;
        resend_all();
    }
    if (backlog_.has_open() && has_window() && may_seal()) {
        // Holding events back must not be what fills a small outbox.
        const bool has_room = limit_.events >= roomy_outbox.events && limit_.bytes >= roomy_outbox.bytes;
        if (has_room && backlog_.volume().events >= bulk_events) bulk_round_until_ = now + longest_bulk_round;
        backlog_.seal_all();
        round_ends_at_ = last_id_ + backlog_.sealed();
    }
    while (backlog_.sealed() > 0 && has_window()) {
        // The memory comes first, so that a draft is never taken and then lost.
        auto block = std::make_shared<std::string>();
        Sent& sent = sent_.emplace_back();
        Draft draft = backlog_.take();
        const std::size_t weight = draft.weight();
        sent_volume_.events += draft.count;
        sent_volume_.bytes += weight;
        *block = std::move(draft.block).take();
        sent = {.chunk = {.id = ++last_id_,
                          .entity = std::move(draft.entity),
                          .count = draft.count,
                          .block = std::move(block)},
                .weight = weight,
                .announcements = draft.count + draft.collapsed,
                .outcome = std::move(draft.outcome)};
    }
    send(now);
}

void Outbox::send(Instant now) {
    assert(on_the_way_ <= sent_.size());
    assert(sent_.empty() ? sent_volume_.bytes == 0 : sent_.front().chunk.id + sent_.size() == last_id_ + 1);
    const std::size_t end = std::min(sent_.size(), most_on_the_way_);
    while (on_the_way_ < end) {
        const bool is_lone = sent_.size() == 1 && unsettled_.empty() && sent_.front().announcements == 1;
        Announce announce{.oldest = sent_.front().chunk.id, .patient = patient_ && is_lone};
        // Nothing else may wait for an acceptance that is held back.
        if (announce.patient) round_ends_at_ = last_id_ - 1;
        for (std::size_t bytes = 0; on_the_way_ < end && bytes < page_bytes; ++on_the_way_) {
            announce.chunks.push_back(sent_[on_the_way_].chunk);
            bytes += sent_[on_the_way_].weight;
        }
        session_->send(std::move(announce));
    }
    if (!sent_.empty() && resend_due_ == never) {
        const Welcome& welcome = session_->welcome();
        resend_due_ = now + std::min<Duration>(backoff(welcome.ack_timeout, resends_),
                                               std::max(welcome.lease, welcome.ack_timeout));
    }
}

Instant Outbox::next_deadline() const {
    return std::min({session_->joined() ? resend_due_ : never, unsettled_.empty() ? never : unsettled_.front().sure_at,
                     bulk_round_until_});
}

void Outbox::close() noexcept {
    backlog_.drain([&](ChunkOutcome& outcome) { out_->close(outcome, "the node closed before it was sent"); });
    for (; !sent_.empty(); pop_sent())
        out_->close(*sent_.front().outcome, "the node closed before the broker answered");
    for (const Unsettled& chunk : unsettled_)
        out_->close(*chunk.outcome, "it was accepted, but the node closed before it settled");
    unsettled_.clear();
    out_->wake.accepted = out_->wake.settled = true;
}

}  // namespace wipecast::detail
