#include "node/core/node_core.hpp"

#include <algorithm>
#include <bit>

#include "lib/wire/codec.hpp"

namespace wipecast::detail {

NodeCore::NodeCore(NodeSettings settings, NodeEffects& out, Instant now)
    : out_(&out),
      session_(settings.identity, settings.secret, out, now),
      outbox_(settings.outbox, settings.new_outcome, session_, out),
      sources_(session_, outbox_, out),
      syncs_(std::move(settings.new_outcome), session_, out),
      inbox_(settings.inbox_bytes, settings.collapse_after, session_, out),
      subscriber_(settings.identity.id, settings.identity.observer, session_, inbox_, out),
      freshness_(session_, inbox_, subscriber_, out) {
    if (settings.has_key) session_.assume_limited_key();
}

void NodeCore::on_control_frame(std::string_view frame, Instant now) {
    assert(!closed_);
    std::optional<BrokerMessage> message = decode_broker_message(frame);
    if (!message) {
        on_malformed();
    } else if (const auto* welcome = std::get_if<Welcome>(&message->body)) {
        const std::uint64_t earlier_history = session_.welcome().history;
        if (!session_.on_welcome(*message, *welcome, now)) return;
        subscriber_.on_session(earlier_history != 0 && earlier_history != welcome->history);
        outbox_.on_session();
        sources_.on_session();
        syncs_.on_session();
    } else if (const auto* rejected = std::get_if<Rejected>(&message->body)) {
        session_.on_rejected(rejected->reason, rejected->code == Code::none ? Code::rejected : rejected->code);
    } else if (const auto* standby = std::get_if<Standby>(&message->body)) {
        session_.on_standby(*standby, now);
    } else if (const auto* rejoin = std::get_if<Rejoin>(&message->body)) {
        session_.on_rejoin(*rejoin, now);
    } else if (session_.hears(*message, now)) {
        on_session_message(*message, now);
    }
}

void NodeCore::on_session_message(BrokerMessage& message, Instant now) {
    auto& body = message.body;
    if (auto* events = std::get_if<Events>(&body)) on_events(*events, true, now);
    if (const auto* accepted = std::get_if<Accepted>(&body)) outbox_.on_accepted(*accepted, now);
    if (const auto* refused = std::get_if<Refused>(&body)) {
        sources_.on_refused(outbox_.entity_of(refused->id));
        outbox_.on_refused(*refused);
    }
    if (auto* settled = std::get_if<Settled>(&body)) outbox_.on_settled(*settled, now);
    if (auto* grant = std::get_if<Grant>(&body)) subscriber_.on_grant(*grant, now);
    if (const auto* subscribed = std::get_if<Subscribed>(&body))
        subscriber_.on_subscribed(*subscribed, message.position, now);
    if (const auto* retry = std::get_if<Retry>(&body)) inbox_.on_retry(*retry);
    if (const auto* reset = std::get_if<ResetOrder>(&body)) {
        if (Inbox::Entry* entry = subscriber_.stream_for(reset->entity, now)) inbox_.on_reset(*entry, *reset, now);
    }
    if (const auto* safe = std::get_if<Safe>(&body)) {
        for (const SafePoint& point : safe->points) {
            if (Inbox::Entry* entry = subscriber_.stream_for(point.entity, now))
                inbox_.on_safe(*entry, point.through, now);
        }
    }
    if (const auto* stalled = std::get_if<Stalled>(&body)) outbox_.on_stalled(*stalled);
    if (const auto* mark = std::get_if<MarkRequest>(&body)) sources_.on_mark(*mark, message.run);
    if (const auto* gaps = std::get_if<Gaps>(&body)) sources_.on_gaps(*gaps);
    if (auto* synced = std::get_if<Synced>(&body)) syncs_.on_synced(*synced);
    if (auto* failed = std::get_if<Failed>(&body)) out_->failures.push_back(std::move(failed->failure));
    if (auto* report = std::get_if<Report>(&body)) out_->reports.push_back(std::move(*report));
}

void NodeCore::on_events_frame(std::string_view frame, Instant now) {
    assert(!closed_);
    if (frame.starts_with(topic::probe_mark)) {
        subscriber_.channel().on_echo(frame, now);
        return;
    }
    std::optional<BrokerMessage> message = decode_broker_message(topic::payload(frame));
    if (!message) {
        on_malformed();
    } else if (session_.hears_broadcast(*message, now)) {
        subscriber_.channel().on_broadcast(now);
        auto* events = std::get_if<Events>(&message->body);
        if (events == nullptr) return;
        // The broker retransmits any of these that we are owed.
        std::erase_if(events->batches,
                      [&](const Batch& batch) { return subscriber_.is_overtaken(batch.entity, message->position); });
        on_events(*events, false, now);
    }
}

void NodeCore::on_events(Events& events, bool replayed, Instant now) {
    if (replayed) subscriber_.channel().on_retransmission(now);
    for (Batch& batch : events.batches) {
        // The broker has checked the text. We check only what reading the block relies on.
        if (batch.first == 0 || batch.first > INT64_MAX || !is_well_formed(*batch.block, batch.count)) {
            on_malformed();
        } else if (Inbox::Entry* entry = subscriber_.stream_for(batch.entity, now)) {
            inbox_.on_batch(*entry, std::move(batch), replayed, now);
        }
    }
}

void NodeCore::on_malformed() {
    if (!std::has_single_bit(++malformed_)) return;
    out_->report(Diagnostic::Level::warning, Code::malformed,
                 "dropped a malformed frame from the broker (" + std::to_string(malformed_) + " so far)");
}

void NodeCore::ask(const Query& query) {
    if (session_.joined()) session_.send(query);
}

void NodeCore::subscribe(std::string_view entity, Instant now) {
    if (!attempt([&] { subscriber_.subscribe(entity, now); })) throw std::bad_alloc();
}

void NodeCore::set_audience(std::string_view entity, Audience audience) noexcept {
    if (Inbox::Entry* entry = inbox_.find(entity)) attempt([&] { inbox_.set_audience(*entry, audience); });
}

void NodeCore::unsubscribe(std::string_view entity) noexcept {
    attempt([&] { subscriber_.unsubscribe(entity); });
}

void NodeCore::set_every(bool every, Instant now) {
    if (!attempt([&] { subscriber_.set_every(every, now); }) && every) throw std::bad_alloc();
}

Barrier NodeCore::pass_barrier(std::span<const std::string> entities, bool every, Instant began, Instant now) noexcept {
    Barrier barrier{Barrier::State::late};  // Starting over owes the same resets.
    attempt([&] { barrier = subscriber_.pass_barrier(entities, every, began, now); });
    return barrier;
}

void NodeCore::skip_barrier(std::span<const std::string> entities, bool every) noexcept {
    attempt([&] { subscriber_.skip_barrier(entities, every); });
}

std::optional<Job> NodeCore::take_job() noexcept {
    std::optional<Job> job;
    if (!closing()) attempt([&] { job = inbox_.take_job(); });
    return job;
}

void NodeCore::finish(const Job& job, JobResult result, Instant now) noexcept {
    attempt([&] { inbox_.finish(job, std::move(result), now); });
}

void NodeCore::start_over() noexcept {
    freshness_.start_over();
    subscriber_.start_over();
    session_.start_over();
    must_report_start_over_ = out_->wake.changed = true;
}

std::vector<std::shared_ptr<const FreshUntil>> NodeCore::share_freshness(std::span<const std::string> entities) {
    std::vector<std::shared_ptr<const FreshUntil>> shared;
    for (const std::string& entity : entities) shared.push_back(freshness_.share(entity));
    return shared;
}

void NodeCore::unsubscribe_all(Instant now) {
    inbox_.send_acks();
    subscriber_.set_every(false, now);
    while (!inbox_.streams().empty()) subscriber_.unsubscribe(std::string(inbox_.streams().begin()->first));
}

void NodeCore::close_if_due(bool dispatch_ended, Instant now) noexcept {
    if (!closing() || closed_) return;
    unsent_ = outbox_.unanswered();
    if (now < close_by_ && (!dispatch_ended || unsent_ > 0)) {
        // Nothing is applied any more, so no receipt may wait for us while the outbox drains.
        if (dispatch_ended) attempt([&] { unsubscribe_all(now); });
        return;
    }
    attempt([&] {
        if (unsent_ > 0) {
            out_->report(Diagnostic::Level::error, Code::closed,
                         "closed with " + std::to_string(unsent_) + " announcement(s) that no broker accepted");
        }
        unsubscribe_all(now);
    });
    attempt([&] { freshness_.advance(now); });
    syncs_.close();
    outbox_.close();
    attempt([&] { session_.say_goodbye(); });
    out_->dial = out_->dial_events = false;  // The goodbye leaves by the socket that we have.
    closed_ = true;
}

void NodeCore::advance(Instant now) {
    assert(!closed_);
    if (must_report_start_over_) {
        out_->report(Diagnostic::Level::error, Code::unavailable,
                     "ran out of memory; joining again, with a reset of each entity");
        must_report_start_over_ = false;
    }
    freshness_.advance(now);
    session_.advance(now);
    subscriber_.advance(now);
    inbox_.advance(now);
    sources_.advance(now);
    syncs_.advance(now);
    outbox_.advance(now);
}

Instant NodeCore::next_deadline() const {
    return std::min({session_.next_deadline(), subscriber_.next_deadline(), inbox_.next_deadline(),
                     outbox_.next_deadline(), sources_.next_deadline(), syncs_.next_deadline(),
                     freshness_.next_deadline(), close_by_});
}

}  // namespace wipecast::detail
