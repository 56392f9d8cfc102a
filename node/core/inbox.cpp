#include "node/core/inbox.hpp"

#include <algorithm>
#include <cassert>

#include <wipecast/event.hpp>
#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {
namespace {

/// With more jobs waiting, one ack covers all that finish within this time.
constexpr Duration busy_ack_interval = std::chrono::microseconds(500);
/// Small batches share the locks of one eviction, up to this many events.
constexpr std::uint64_t events_evicted_together = 64;

std::size_t weight_of(const Batch& batch) {
    return batch.block->size() + batch.entity.size() + batch.origin.size() + (2 * sizeof batch);
}

void clear_trouble(Stream& stream) {
    stream.throws = 0;
    stream.blocked = false;
    stream.trouble.clear();
}

void move_applied(Stream& stream, Sequence through) {
    if (through <= stream.applied) return;
    stream.applied = through;
    stream.evicted = std::max(stream.evicted, through);
    stream.threw.clear();
}

/// The stream needs one.
Job next_eviction(const std::string& entity, const Stream& stream) {
    if (stream.owed && !stream.owed->evicted) return {.entity = entity, .reset = stream.owed};
    const auto batch =
        std::ranges::partition_point(stream.queue, [&](const Batch& held) { return held.last() <= stream.evicted; });
    assert(batch != stream.queue.end() && batch->first <= stream.evicted + 1);
    Job eviction{.entity = entity, .batch = *batch, .from = stream.evicted + 1};
    for (auto next = std::next(batch); next != stream.queue.end(); ++next) {
        if (next->first != eviction.last() + 1 || next->last() - stream.evicted > events_evicted_together) break;
        eviction.following.push_back(next->block);
        eviction.following_count += next->count;
    }
    return eviction;
}

/// Listeners get nothing before the caches have, since they may read through them.
bool next_job_is_evicted(const Stream& stream) {
    if (stream.owed) return stream.owed->evicted;
    return !stream.queue.empty() && stream.queue.front().last() <= stream.evicted;
}

Sequence first_unfinished(const Stream& stream) {
    if (stream.owed && stream.owed->joining) return 0;
    return stream.holds.empty() ? stream.applied + 1 : std::min(stream.holds.begin()->first, stream.applied + 1);
}

EntityAck ack_of(const std::string& entity, const Stream& stream, bool durable) {
    assert(stream.applied <= stream.evicted && stream.evicted <= stream.received);
    const Sequence missing = stream.ahead.empty() ? stream.seen : stream.ahead.begin()->first - 1;
    return {.entity = entity,
            .received = stream.received,
            .applied = stream.applied,
            .missing_through = missing > stream.received ? missing : 0,
            .full = stream.full,
            .throws = stream.throws,
            .trouble = stream.trouble,
            .unfinished = durable ? first_unfinished(stream) : 0,
            .joining = durable && stream.owed && stream.owed->joining};
}

}  // namespace

Inbox::Entry* Inbox::find(std::string_view entity) {
    const auto found = streams_.find(entity);
    return found == streams_.end() ? nullptr : &*found;
}

Inbox::Entry& Inbox::open(std::string_view entity) {
    const auto [position, is_new] = streams_.try_emplace(std::string(entity));
    if (is_new) position->second.epoch = ++last_serial_;
    return *position;
}

Streams::iterator Inbox::erase(Streams::iterator stream) {
    restart(*stream);
    assert(streams_.size() > 1 || bytes_ == 0);
    return streams_.erase(stream);
}

void Inbox::restart(Entry& entry) {
    Stream& stream = entry.second;
    drop_through(stream, UINT64_MAX);
    stream = {.epoch = ++last_serial_, .named = stream.named, .audience = stream.audience};
    freshness_changes_.push_back(entry.first);
}

void Inbox::start_over() noexcept {
    std::erase_if(streams_, [](const Entry& entry) { return !entry.second.named; });
    for (auto& [entity, stream] : streams_) {
        stream = {.epoch = ++last_serial_, .named = true, .audience = stream.audience};
        if (is_built_in(entity) && entity != built_in::all) continue;
        // The reason is short enough to be kept inside its string.
        stream.owed = {.reason = "out of memory", .joining = true, .only_joining = true, .serial = ++last_serial_};
    }
    every_started_ = false;
    bytes_ = 0;
    full_.clear();
    ready_ = {};
    ready_to_evict_ = {};
    reset_retries_.clear();
    acks_owed_.clear();
    ack_due_ = applied_unacked_since_ = never;
}

void Inbox::start(Entry& entry, Sequence after, Instant now) {
    Stream& stream = entry.second;
    assert(!stream.started);
    stream.started = true;
    stream.received = stream.evicted = stream.applied = after;
    take_ahead(entry);
    mark_ready(entry);
    if (stream.seen > after) owe_ack(entry, now);
}

void Inbox::set_audience(Entry& entry, Audience audience) {
    entry.second.audience = audience;
    mark_ready(entry);
}

void Inbox::owe_joining_reset(Entry& entry, std::string reason) {
    owe(entry, {.reason = std::move(reason), .joining = true, .only_joining = true});
}

void Inbox::owe(Entry& entry, OwedReset reset) {
    Stream& stream = entry.second;
    if (stream.owed) {
        reset.through = std::max(reset.through, stream.owed->through);
        reset.joining = reset.joining || stream.owed->joining;
        reset.only_joining = reset.only_joining && stream.owed->only_joining;
    }
    reset.serial = ++last_serial_;
    stream.owed = std::move(reset);
    clear_trouble(stream);
    freshness_changes_.push_back(entry.first);
    mark_ready(entry);
}

void Inbox::set_every(bool every, bool started) {
    every_ = every;
    every_started_ = started;
    mark_all_ready();
}

void Inbox::drop_through(Stream& stream, Sequence through) {
    for (; !stream.queue.empty() && stream.queue.front().last() <= through; stream.queue.pop_front()) {
        bytes_ -= weight_of(stream.queue.front());
    }
    while (!stream.ahead.empty() && stream.ahead.begin()->second.last() <= through) {
        bytes_ -= weight_of(stream.ahead.begin()->second);
        stream.ahead.erase(stream.ahead.begin());
    }
}

void Inbox::take_ahead(Entry& entry) {
    Stream& stream = entry.second;
    while (!stream.ahead.empty() && stream.ahead.begin()->first <= stream.received + 1) {
        Batch batch = std::move(stream.ahead.extract(stream.ahead.begin()).mapped());
        if (batch.last() <= stream.received) {
            bytes_ -= weight_of(batch);
            continue;
        }
        stream.received = batch.last();
        stream.queue.push_back(std::move(batch));
    }
}

bool Inbox::has_room(const Stream& stream, std::size_t weight) const {
    if (bytes_ + weight <= limit_bytes_ - (limit_bytes_ / 4)) return true;
    // On a node with caches the last quarter is theirs, or a blocked listener's events would leave them no room.
    const auto all = streams_.find(built_in::all);
    if (has_listeners(stream) && all != streams_.end() && all->second.audience.caches) return false;
    return bytes_ + weight <= limit_bytes_;
}

void Inbox::on_batch(Entry& entry, Batch batch, bool replayed, Instant now) {
    Stream& stream = entry.second;
    const bool was_missing = stream.seen > stream.received;
    stream.seen = std::max(stream.seen, batch.last());
    const bool is_new = batch.last() > stream.received;
    const bool in_turn = stream.started && is_new && batch.first <= stream.received + 1;
    // A stream with nothing queued always takes its next batch, so that a blocked one cannot starve the others.
    const bool fits = has_room(stream, weight_of(batch)) || (in_turn && stream.queue.empty());
    bool urgent = replayed || (is_new && !in_turn && !was_missing);
    if (is_new && !fits) {
        if (!stream.queue.empty() && !std::exchange(stream.full, true)) {
            full_.insert(entry.first);
            urgent = true;
        }
    } else if (in_turn) {
        bytes_ += weight_of(batch);
        stream.received = batch.last();
        stream.queue.push_back(std::move(batch));
        take_ahead(entry);
        mark_ready(entry);
    } else if (const Sequence first = batch.first; is_new && !stream.ahead.contains(first)) {
        bytes_ += weight_of(batch);
        stream.ahead.emplace(first, std::move(batch));
    }
    if (collapse_after_ != 0) collapse_if_behind(entry, now);
    // Usually the ack for "applied" follows at once, and says "received" too.
    owe_ack(entry, urgent ? now : now + (Duration(session_->welcome().ack_timeout) / 4));
}

void Inbox::on_retry(const Retry& retry) {
    Entry* entry = find(retry.entity);
    if (entry == nullptr || retry.sequence != entry->second.applied + 1 || retry.throws != entry->second.throws) return;
    entry->second.blocked = false;
    mark_ready(*entry);
}

void Inbox::on_reset(Entry& entry, const ResetOrder& order, Instant now) {
    Stream& stream = entry.second;
    if (!stream.confirmed) return;
    owe_ack(entry, now);
    if (order.through <= std::max(stream.applied, stream.owed ? stream.owed->through : 0)) return;
    if (order.nothing_missed && !std::exchange(stream.may_be_forgotten, false) && !stream.owed &&
        stream.queue.empty()) {
        move_applied(stream, order.through);
        if (stream.lease.on_applied(stream.applied)) freshness_changes_.push_back(entry.first);
    } else {
        out_->report(Diagnostic::Level::warning, Code::reset,
                     "resetting " + quote(order.entity) + ": " + printable(order.reason));
        owe(entry, {.through = order.through, .reason = order.reason});
    }
    skip_through(entry, order.through, now);
}

void Inbox::skip_through(Entry& entry, Sequence through, Instant now) {
    Stream& stream = entry.second;
    drop_through(stream, through);
    stream.received = std::max(stream.received, through);
    take_ahead(entry);
    mark_ready(entry);
    make_room_known(entry, now);
}

void Inbox::mark_ready(Entry& entry) {
    Stream& stream = entry.second;
    if (!stream.started || (!stream.owed && stream.queue.empty())) return;
    if (!stream.audience.caches) {
        // A cache that is made later loads only after these were written.
        stream.evicted = stream.received;
        if (stream.owed) stream.owed->evicted = true;
    }
    if ((stream.needs_eviction() || !has_listeners(stream)) && !std::exchange(stream.ready_to_evict, true))
        ready_to_evict_.push_back(entry.first);
    if (has_listeners(stream) && next_job_is_evicted(stream) && !std::exchange(stream.ready, true))
        ready_.push_back(entry.first);
}

void Inbox::mark_all_ready() {
    for (Entry& entry : streams_) mark_ready(entry);
}

bool Inbox::waits_for_all(std::string_view entity) const {
    if (entity == built_in::all || (!every_ && !is_built_in(entity))) return false;
    const auto all = streams_.find(built_in::all);
    return all != streams_.end() && all->second.owed && all->second.owed->joining;
}

std::optional<Job> Inbox::take_eviction(Instant now) {
    while (!ready_to_evict_.empty()) {
        Entry* entry = find(ready_to_evict_.front());
        ready_to_evict_.pop_front();
        if (entry == nullptr) continue;
        auto& [entity, stream] = *entry;
        stream.ready_to_evict = false;
        if (!stream.started) continue;
        if (stream.needs_eviction()) {
            stream.evicting = true;
            return next_eviction(entity, stream);
        }
        pass_on_evicted(*entry, now);  // Its last listener may have gone.
    }
    return std::nullopt;
}

void Inbox::finish_eviction(const Job& eviction, Instant now) {
    Entry* entry = find(eviction.entity);
    if (entry == nullptr || !std::exchange(entry->second.evicting, false)) return;
    Stream& stream = entry->second;
    stream.evicted = std::max(stream.evicted, eviction.reset ? eviction.reset->through : eviction.last());
    if (eviction.reset && stream.owed && stream.owed->serial == eviction.reset->serial) stream.owed->evicted = true;
    pass_on_evicted(*entry, now);
}

// Who listens is asked only now, so a listener that registered during the eviction misses nothing.
void Inbox::pass_on_evicted(Entry& entry, Instant now) {
    Stream& stream = entry.second;
    if (has_listeners(stream) || !next_job_is_evicted(stream)) {
        mark_ready(entry);
        return;
    }
    if (session_->durable() && is_built_in(entry.first)) has_delivered_built_in_ = true;
    stream.epoch = ++last_serial_;  // A listener that has left may still be in its last call.
    if (stream.owed) finish_reset(entry, OwedReset(*stream.owed), {.done = 1}, now);
    move_applied(stream, stream.evicted);
    clear_trouble(stream);
    after_applying(entry, now);
    owe_ack(entry, now);
}

std::optional<Job> Inbox::take_job() {
    while (!ready_.empty()) {
        Entry* entry = find(ready_.front());
        ready_.pop_front();
        if (entry == nullptr) continue;
        auto& [entity, stream] = *entry;
        stream.ready = false;
        if (!stream.started || !has_listeners(stream) || !next_job_is_evicted(stream)) continue;
        if (session_->durable() && !is_safe(stream)) continue;
        if (stream.owed) {
            if (stream.owed->retry_at != long_ago) continue;
            if (entity == built_in::all && stream.owed->joining && every_ && !every_started_) continue;
            if (session_->durable() && is_built_in(entity)) has_delivered_built_in_ = true;
            return Job{.entity = entity, .epoch = stream.epoch, .reset = stream.owed, .only = stream.owed->threw};
        }
        if (stream.blocked || waits_for_all(entity)) continue;
        if (session_->durable() && is_built_in(entity)) has_delivered_built_in_ = true;
        assert(stream.queue.front().first <= stream.applied + 1 && stream.applied < stream.queue.front().last());
        return Job{.entity = entity,
                   .epoch = stream.epoch,
                   .batch = stream.queue.front(),
                   .from = stream.applied + 1,
                   .only = stream.threw};
    }
    ack_due_ = std::min(ack_due_, applied_unacked_since_);  // It was held back for a job that there is not.
    return std::nullopt;
}

void Inbox::finish(const Job& job, JobResult result, Instant now) {
    Entry* entry = find(job.entity);
    if (entry == nullptr || entry->second.epoch != job.epoch) return;
    const bool threw = !result.threw.empty();
    if (threw) {
        result.trouble = fit_text(result.trouble.empty() ? "no message" : result.trouble, max_reason_bytes / 2);
        out_->report(Diagnostic::Level::warning, Code::listener_failed,
                     std::string(job.reset ? "a reset of " : "a listener of ") + quote(job.entity) +
                         " threw: " + printable(result.trouble));
    }
    if (job.reset) {
        finish_reset(*entry, *job.reset, std::move(result), now);
    } else {
        finish_events(*entry, job.from, std::move(result));
    }
    after_applying(*entry, now);

    applied_unacked_since_ = std::min(applied_unacked_since_, now);
    const bool can_wait = may_have_job() && !threw && now - applied_unacked_since_ < busy_ack_interval;
    owe_ack(*entry, can_wait ? now + (Duration(session_->welcome().ack_timeout) / 4) : now);
}

void Inbox::after_applying(Entry& entry, Instant now) {
    Stream& stream = entry.second;
    drop_through(stream, stream.applied);
    if (stream.lease.on_applied(stream.applied)) freshness_changes_.push_back(entry.first);
    make_room_known(entry, now);
    mark_ready(entry);
    if (collapse_after_ != 0) collapse_if_behind(entry, now);
}

void Inbox::finish_reset(Entry& entry, const OwedReset& ran, JobResult result, Instant now) {
    Stream& stream = entry.second;
    if (result.done > 0) move_applied(stream, ran.through);
    if (!stream.owed || stream.owed->serial != ran.serial) return;
    if (result.done > 0) {
        stream.owed.reset();
        clear_trouble(stream);
        freshness_changes_.push_back(entry.first);
        if (ran.joining && entry.first == built_in::all) mark_all_ready();
    } else if (!result.threw.empty()) {
        stream.owed->threw = std::move(result.threw);
        stream.trouble = std::move(result.trouble);
        stream.owed->retry_at = now + backoff(session_->welcome().ack_timeout, stream.owed->throws++);
        reset_retries_.emplace(stream.owed->retry_at, entry.first);
    }
}

void Inbox::finish_events(Entry& entry, Sequence from, JobResult result) {
    Stream& stream = entry.second;
    move_applied(stream, from + result.done - 1);
    const bool threw = !result.threw.empty();
    if (threw) stream.threw = std::move(result.threw);
    // A reset that has come meanwhile goes to every listener first, whatever happened here.
    if (stream.owed) return;
    if (result.done > 0) clear_trouble(stream);
    if (!threw) return;
    ++stream.throws;
    stream.blocked = true;
    stream.trouble = std::move(result.trouble);
}

void Inbox::make_room_known(Entry& entry, Instant now) {
    const auto resume = [&](Entry& paused) {
        if (std::exchange(paused.second.full, false)) owe_ack(paused, now);
    };
    if (bytes_ <= limit_bytes_ / 2) {
        for (const std::string& entity : std::exchange(full_, {})) {
            if (Entry* paused = find(entity)) resume(*paused);
        }
    } else if (entry.second.full && entry.second.queue.empty()) {
        full_.erase(entry.first);
        resume(entry);
    }
}

void Inbox::owe_ack(Entry& entry, Instant by) {
    if (!std::exchange(entry.second.ack_owed, true)) acks_owed_.push_back(entry.first);
    ack_due_ = std::min(ack_due_, by);
}

void Inbox::send_acks() {
    Ack ack;
    std::size_t bytes = 0;
    const auto flush = [&] {
        if (ack.entities.empty()) return;
        ack.number = ++last_ack_;
        if (session_->durable()) ack.request = request_;
        session_->send(std::exchange(ack, {}));
        bytes = 0;
    };
    for (const std::string& entity : acks_owed_) {
        Entry* entry = find(entity);
        // An unconfirmed stream is acknowledged when it is confirmed.
        if (entry == nullptr || !std::exchange(entry->second.ack_owed, false)) continue;
        if (!entry->second.confirmed || !session_->joined()) continue;
        ack.entities.push_back(ack_of(entity, entry->second, session_->durable()));
        if (dropping_ && is_built_in(entity)) {
            ack.entities.back().unfinished = 0;
            ack.entities.back().joining = true;
        }
        bytes += sizeof(EntityAck) + entity.size() + entry->second.trouble.size();
        if (bytes >= page_bytes) flush();
    }
    flush();
    acks_owed_.clear();
    ack_due_ = applied_unacked_since_ = never;
}

void Inbox::advance(Instant now) {
    while (!reset_retries_.empty() && reset_retries_.begin()->first <= now) {
        Entry* entry = find(reset_retries_.begin()->second);
        reset_retries_.erase(reset_retries_.begin());
        if (entry == nullptr || !entry->second.owed || entry->second.owed->retry_at > now) continue;
        entry->second.owed->retry_at = long_ago;
        mark_ready(*entry);
    }
    if (now >= ack_due_) send_acks();
}

Instant Inbox::next_deadline() const {
    return std::min(ack_due_, reset_retries_.empty() ? never : reset_retries_.begin()->first);
}

}  // namespace wipecast::detail
