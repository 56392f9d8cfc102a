#include "node/core/subscriber.hpp"

#include <algorithm>
#include <cassert>

#include <wipecast/event.hpp>
#include <wipecast/text.hpp>

namespace wipecast::detail {
namespace {

constexpr const char* new_history_reason = "the broker has a new history, so events may have been missed";
constexpr const char* no_cursor_reason = "the broker cannot say what this durable node has missed";
constexpr const char* second_listener_reason = "it was registered after this durable node had begun to hear the entity";
constexpr const char* missed_built_in_reason = "it was registered after an event of a built-in entity was delivered";

/// The joining reset of `all` covers the other built-in entities.
std::string_view covering(std::string_view entity) { return is_built_in(entity) ? built_in::all : entity; }

}  // namespace

void Subscriber::subscribe(std::string_view entity, Instant now) {
    Inbox::Entry* entry = stream_for(entity, now);
    if (entry == nullptr) entry = &inbox_->open(entity);
    if (entry->second.named) return;
    channel_.add(topic::of_entity(entity));
    entry->second.named = true;
    if (!entry->second.confirmed && entry->second.asked_in == 0) to_add_.emplace(entity);
    // It may resume from a cursor before that event, which its listeners will not get.
    if (inbox_->has_delivered_built_in() && !entry->second.started) owe_joining_reset(entity, missed_built_in_reason);
}

void Subscriber::on_new_listener(std::span<const std::string> entities, bool every) {
    if (!session_->durable()) return;
    // What the node had missed may have gone to a cache or another listener already.
    const auto cover_if_started = [&](std::string_view entity) {
        const Inbox::Entry* entry = inbox_->find(entity);
        if (entry != nullptr && entry->second.started) owe_joining_reset(entity, second_listener_reason);
    };
    std::ranges::for_each(entities, cover_if_started);
    if (every) cover_if_started(built_in::all);
}

void Subscriber::unsubscribe(std::string_view entity) {
    const auto found = inbox_->streams().find(entity);
    if (found == inbox_->streams().end() || !std::exchange(found->second.named, false)) return;
    channel_.remove(topic::of_entity(entity));
    if (every_) {
        inbox_->set_audience(*found, {});
        return;
    }
    // What the stream has applied still counts in receipts, so the broker must hear of it first.
    if (found->second.ack_owed || session_->durable()) inbox_->send_acks();
    to_add_.erase(found->first);
    refused_.erase(found->first);
    // Between sessions there is nothing to drop: the next one tells the broker all that we hold.
    if (session_->joined()) to_drop_.insert(found->first);
    inbox_->set_dropping(session_->durable());
    inbox_->erase(found);
}

void Subscriber::set_every(bool every, Instant now) {
    if (every_ == every) return;
    if (every) channel_.add(std::string(topic::every_entity));
    every_ = every;
    forget_every();
    if (every && inbox_->has_delivered_built_in()) owe_joining_reset(built_in::all, missed_built_in_reason);
    if (every) return;
    channel_.remove(std::string(topic::every_entity));
    erase_unnamed();
    // We may not know all that the broker has enrolled us in, and a new session is the way to drop it all.
    session_->rejoin(now);
}

void Subscriber::forget_every() {
    every_started_ = every_confirmed_ = false;
    scanned_through_.clear();
    scan_began_ = never;
    scan_ended_ = 0;
    rest_ = {};
    inbox_->set_every(every_, false);
    inbox_->freshness_changes().emplace_back(built_in::all);
}

void Subscriber::erase_unnamed() {
    Streams& streams = inbox_->streams();
    for (auto next = streams.begin(); next != streams.end();) {
        next = next->second.named ? std::next(next) : inbox_->erase(next);
    }
}

void Subscriber::owe_joining_reset(std::string_view entity, const char* reason) {
    if (Inbox::Entry* cover = inbox_->find(covering(entity))) inbox_->owe_joining_reset(*cover, reason);
}

void Subscriber::began_late(std::string_view entity) {
    const Inbox::Entry* entry = inbox_->find(entity);
    if (entry != nullptr && !entry->second.started) owe_joining_reset(entity, late_reason);
}

Barrier Subscriber::pass_barrier(std::span<const std::string> entities, bool every, Instant began, Instant now) {
    const auto has_started = [&](std::string_view entity) {
        const Inbox::Entry* entry = inbox_->find(entity);
        return entry != nullptr && entry->second.started;
    };
    const bool lacks_every = every && !every_started_;
    if (!lacks_every && std::ranges::all_of(built_in::entities, has_started) &&
        std::ranges::all_of(entities, has_started)) {
        return {Barrier::State::confirmed};
    }
    // The limit is worked out each time, since the first welcome tells us the lease.
    const Instant until = began + session_->welcome().lease;
    if (now < until && !waited_in_vain_) return {Barrier::State::waiting, until};
    waited_in_vain_ = true;
    skip_barrier(entities, every);
    return {Barrier::State::late};
}

void Subscriber::skip_barrier(std::span<const std::string> entities, bool every) {
    // A durable node misses nothing by joining late: it resumes, or the broker's answer makes it owe a reset.
    if (session_->durable()) return;
    for (const std::string_view entity : built_in::entities) began_late(entity);
    for (const std::string& entity : entities) began_late(entity);
    if (every && !every_started_) owe_joining_reset(built_in::all, late_reason);
}

bool Subscriber::confirmed() const { return session_->joined() && !outstanding_ && !has_request() && refused_.empty(); }

Inbox::Entry* Subscriber::stream_for(std::string_view entity, Instant now) {
    Inbox::Entry* entry = inbox_->find(entity);
    if (entry != nullptr || !every_) return entry;
    entry = &inbox_->open(entity);
    if (every_started_) {
        inbox_->start(*entry, 0, now);
        entry->second.lease = rest_;
        entry->second.confirmed = every_confirmed_;
        entry->second.confirmed_beat = every_confirmed_beat_;
    }
    return entry;
}

bool Subscriber::is_overtaken(std::string_view entity, Position sent_at) const {
    if (sent_at > scan_ended_ || !every_started_) return false;
    const Inbox::Entry* entry = inbox_->find(entity);
    return entry == nullptr || (!entry->second.named && entry->second.received == 0);
}

void Subscriber::start_over() noexcept {
    inbox_->start_over();
    every_started_ = every_confirmed_ = false;
    rest_ = {};
    to_add_.clear();
    outstanding_.reset();
}

void Subscriber::on_session(bool new_history) {
    if (new_history) {
        erase_unnamed();
        forget_every();
        for (Inbox::Entry& entry : inbox_->streams()) {
            // A stream that never started has a caller waiting for it, or owes a reset already.
            const bool owes = entry.second.started || entry.second.owed;
            inbox_->restart(entry);
            if (owes && covering(entry.first) == entry.first) inbox_->owe_joining_reset(entry, new_history_reason);
        }
    }
    to_add_.clear();
    for (auto& [entity, stream] : inbox_->streams()) {
        stream.confirmed = false;
        stream.asked_in = 0;
        if (stream.named || stream.started) to_add_.insert(entity);
    }
    to_drop_.clear();
    refused_.clear();
    must_complete_ = last_request_ > 0 || must_complete_;
    last_request_ = 0;
    inbox_->set_request(0);
    outstanding_.reset();
    partial_grant_ = {};
    waited_in_vain_ = false;
    every_confirmed_ = false;
    scanned_through_.clear();
    scan_began_ = never;
    channel_.on_session();
}

bool Subscriber::has_request() const {
    return !to_drop_.empty() || !to_add_.empty() || must_complete_ || (every_ && !every_confirmed_);
}

Subscribe Subscriber::next_request() {
    assert(session_->joined() && !outstanding_);
    Subscribe request{.request = ++last_request_, .every = every_};
    while (!to_drop_.empty() && request.drop.size() < max_cursors_per_request) {
        request.drop.push_back(std::move(to_drop_.extract(to_drop_.begin()).value()));
    }
    if (!to_drop_.empty()) return request;
    const auto add = [&](auto position) {
        if (position == to_add_.end()) return;
        assert(inbox_->find(*position) != nullptr);
        Stream& stream = inbox_->find(*position)->second;
        stream.asked_in = request.request;
        request.add.push_back({*position, stream.started, stream.received, stream.applied});
        to_add_.erase(position);
    };
    // The built-in entities go first and together, since other entities' joining resets stand in for theirs.
    for (const std::string_view entity : built_in::entities) add(to_add_.find(entity));
    while (!to_add_.empty() && request.add.size() < max_cursors_per_request) add(to_add_.begin());
    if (!to_add_.empty()) return request;
    const bool must_scan = every_ && !every_confirmed_;
    if (must_scan && request.add.empty()) {
        request.scan = every_started_ ? Scan::from_start : Scan::from_head;
        request.after = scanned_through_;
    }
    request.complete = !must_scan || request.scan != Scan::none;
    return request;
}

void Subscriber::advance(Instant now) {
    if (!session_->joined()) return;
    channel_.advance(now);
    if (!outstanding_ && has_request() && (channel_.topics_in_force() || !to_drop_.empty())) {
        outstanding_ = {.request = next_request(), .first_sent = now, .resend_due = now};
        if (outstanding_->request.scan != Scan::none) scan_began_ = std::min(scan_began_, now);
    }
    if (outstanding_ && now >= outstanding_->resend_due) {
        session_->send(outstanding_->request);
        outstanding_->resend_due = now + session_->welcome().ack_timeout;
    }
}

Instant Subscriber::next_deadline() const {
    if (!session_->joined()) return never;
    return std::min(channel_.next_deadline(), outstanding_ ? outstanding_->resend_due : never);
}

void Subscriber::on_subscribed(const Subscribed& reply, Position sent_at, Instant now) {
    if (!outstanding_ || reply.request != outstanding_->request.request) return;
    const Outstanding asked = *std::exchange(outstanding_, std::nullopt);
    waited_in_vain_ = false;
    const bool scanning = asked.request.scan != Scan::none;
    const bool owes_resets = session_->durable() && !reply.resumed;
    inbox_->set_request(reply.request);
    if (to_drop_.empty()) inbox_->set_dropping(false);
    if (owes_resets && asked.request.scan == Scan::from_head) owe_joining_reset(built_in::all, no_cursor_reason);
    for (const Start& start : reply.starts) {
        Inbox::Entry* entry = scanning ? stream_for(start.entity, now) : inbox_->find(start.entity);
        if (entry != nullptr && (scanning || entry->second.asked_in == reply.request)) {
            if (owes_resets && !entry->second.started && entry->second.named)
                owe_joining_reset(start.entity, no_cursor_reason);
            confirm(*entry, start, asked.first_sent, now);
        }
    }
    for (const Cursor& cursor : asked.request.add) {
        const Inbox::Entry* entry = inbox_->find(cursor.entity);
        if (entry != nullptr && entry->second.asked_in == reply.request && !entry->second.confirmed) {
            refused_.insert(cursor.entity);
        }
    }
    if (!reply.refusal.empty() && std::exchange(refusal_, reply.refusal) != reply.refusal) {
        out_->report(Diagnostic::Level::error, Code::over_limit,
                     "the broker refused a subscription: " + printable(reply.refusal));
    }
    if (scanning && reply.more && !reply.starts.empty()) scanned_through_ = reply.starts.back().entity;
    if (scanning && !reply.more) {
        scan_ended_ = sent_at;
        finish_scan(now);
    }
    if (asked.request.complete && !reply.more) must_complete_ = false;
    out_->wake.changed = true;
}

void Subscriber::confirm(Inbox::Entry& entry, const Start& start, Instant asked, Instant now) {
    Stream& stream = entry.second;
    if (stream.started || session_->durable()) inbox_->owe_ack(entry, now);
    if (!stream.started) inbox_->start(entry, start.start, now);
    if (!std::exchange(stream.confirmed, true)) stream.confirmed_beat = session_->last_beat();
    // A broker in its first lease keeps a durable node waiting, and the rest of this grant would lapse before the next.
    const bool is_spent = session_->durable() && now - asked > Duration(session_->welcome().lease) / 2;
    if (is_spent) session_->beat_soon(now);
    take_grant(entry, start.head, is_spent ? long_ago : session_->grant_until(asked), now);
}

void Subscriber::finish_scan(Instant now) {
    every_started_ = every_confirmed_ = true;
    every_confirmed_beat_ = session_->last_beat();
    // An entity that the scan did not list had no event when the scan began, and the broker enrols us at its first.
    for (Inbox::Entry& entry : inbox_->streams()) {
        if (!entry.second.started && entry.second.seen > 0) entry.second.may_be_forgotten = true;
        if (!entry.second.confirmed && !(entry.second.started && refused_.contains(entry.first)))
            confirm(entry, {}, scan_began_, now);
    }
    std::erase_if(to_add_, [&](const std::string& entity) { return inbox_->find(entity)->second.confirmed; });
    std::erase_if(refused_, [&](const std::string& entity) { return inbox_->find(entity)->second.confirmed; });
    if (!observer_) rest_.grant(0, session_->grant_until(scan_began_), 0, now);
    inbox_->set_every(true, true);
    inbox_->freshness_changes().emplace_back(built_in::all);
}

void Subscriber::take_grant(Inbox::Entry& entry, Sequence head, Instant until, Instant now) {
    if (!observer_) entry.second.lease.grant(head, until, entry.second.applied, now);
    inbox_->freshness_changes().push_back(entry.first);
}

void Subscriber::on_grant(Grant& grant, Instant now) {
    if (grant.part > 0) {
        if (grant.beat != partial_grant_.beat || grant.part != partial_grant_.part + 1) return;
        std::ranges::move(grant.behind, std::back_inserter(partial_grant_.behind));
        grant.behind = std::move(partial_grant_.behind);
    }
    partial_grant_ = {};
    if (!grant.last) {
        partial_grant_ = std::move(grant);
        return;
    }
    const std::optional<Instant> sent = session_->sent_at(grant.beat);
    if (!sent) return;
    const Instant until = session_->grant_until(*sent);
    max_lag_ = grant.max_lag;

    std::map<std::string_view, const Behind*> behind;
    for (const Behind& item : grant.behind) {
        // The broker may only think us behind because an ack was lost.
        if (Inbox::Entry* entry = stream_for(item.entity, now)) inbox_->owe_ack(*entry, now);
        behind.emplace(item.entity, &item);
    }
    for (Inbox::Entry& entry : inbox_->streams()) {
        Stream& stream = entry.second;
        if (!stream.confirmed || stream.confirmed_beat >= grant.beat) continue;
        const auto listed = behind.find(entry.first);
        stream.withheld = listed != behind.end() && listed->second->withheld;
        stream.lagging_source = stream.withheld ? listed->second->source : "";
        if (!stream.withheld) take_grant(entry, listed == behind.end() ? 0 : listed->second->head, until, now);
        // Keeps the broker's view of a reset that throws up to date, though it sees no lag.
        if (stream.owed) inbox_->owe_ack(entry, now);
    }
    if (every_confirmed_ && every_confirmed_beat_ < grant.beat && !observer_) rest_.grant(0, until, 0, now);
    to_add_.merge(refused_);
    inbox_->collapse_total(now);
}

}  // namespace wipecast::detail
