#include "broker/core/settlement.hpp"

#include <algorithm>
#include <cassert>

#include "broker/core/absences.hpp"
#include "broker/core/grants.hpp"
#include "broker/core/rounds.hpp"
#include "broker/core/safe_points.hpp"
#include "lib/wire/stragglers.hpp"

namespace wipecast::detail::settlement {
namespace {

using Place = std::vector<Unsettled>::iterator;

/// A node of revision 0 is sent each straggler again in each receipt. Its queue would not take much more than this at
/// once, so the rest are left out like any that are lost, and settle by time.
constexpr std::size_t most_spelt_out_bytes = std::size_t{8} << 20;

/// The end of the run of batches, from `batch` on, of which `holds` is true.
template <typename Holds>
Place end_of_run(Entity& entity, Place batch, const Holds& holds) {
    return std::partition_point(batch, entity.unsettled.end(), holds);
}

Place first_undecided(Progress& progress) {
    Entity& entity = *progress.entity;
    if (progress.member->hello.observer || progress.fenced) return entity.unsettled.end();
    return end_of_run(entity, entity.unsettled.begin(),
                      [&](const Unsettled& batch) { return batch.last <= progress.accounted; });
}

void start_waiting(Unsettled& batch, const Progress& progress) {
    ++batch.waiting;
    if (progress.member->durable != nullptr) ++batch.waiting_durable;
}

void stop_waiting(Unsettled& batch, const Progress& progress) {
    --batch.waiting;
    if (progress.member->durable != nullptr) --batch.waiting_durable;
}

StragglerList::Handle add_straggler(const Progress& progress, const Unsettled& from, Sequence last, bool fenced,
                                    std::string reason) {
    const Hello& node = progress.member->hello;
    const bool was_reset = progress.reset.through >= from.first;
    const Sequence applied = was_reset ? std::min(progress.applied, progress.reset.after) : progress.applied;
    return progress.entity->stragglers.add({.node = node.name,
                                            .node_id = node.id,
                                            .fenced = fenced,
                                            .first = std::max(from.first, applied + 1),
                                            .last = last,
                                            .reason = std::move(reason),
                                            .absent = fenced && node.durable});
}

Place decide_unapplied(BrokerState& state, Progress& progress, Place batch) {
    Entity& entity = *progress.entity;
    if (const Instant fenced = grants::fenced_from(progress, batch->first); fenced > state.now) {
        state.wake(*progress.member, fenced);
        return batch;
    }
    if (const std::optional<Sequence> head = grants::lowest_head(state, progress)) {
        const auto end = end_of_run(entity, batch, [&](const Unsettled& next) { return next.first <= *head; });
        add_straggler(progress, *batch, std::prev(end)->last, true, grants::why_behind(state, progress));
        return end;
    }
    progress.fenced = add_straggler(progress, *batch, StragglerList::open, true, grants::why_behind(state, progress));
    progress.fenced_at = state.now;
    return entity.unsettled.end();
}

/// Decides the node's part in `batch`, and in all that follow with the same outcome. Returns the first that it left.
Place decide(BrokerState& state, Progress& progress, Place batch) {
    if (progress.applied < batch->last) return decide_unapplied(state, progress, batch);
    Entity& entity = *progress.entity;
    const OrderedReset& reset = progress.reset;
    if (reset.after < batch->last && reset.through >= batch->first) {
        const auto end = end_of_run(entity, batch, [&](const Unsettled& next) {
            return next.last <= progress.applied && next.first <= reset.through;
        });
        add_straggler(progress, *batch, std::prev(end)->last, false, reset.reason);
        return end;
    }
    const Sequence through = reset.through >= batch->first ? std::min(progress.applied, reset.after) : progress.applied;
    const auto end = end_of_run(entity, batch, [&](const Unsettled& next) { return next.last <= through; });
    ++batch->applied_step;
    --(end == entity.unsettled.end() ? entity.next_applied_step : end->applied_step);
    return end;
}

/// Ends the node's open range at the entity's event `last`.
void close_range(Progress& progress, Sequence last) {
    if (!progress.fenced) return;
    Entity& entity = *progress.entity;
    if (entity.unsettled.empty() || entity.unsettled.front().first > last) {
        entity.stragglers.erase(*progress.fenced);
    } else {
        entity.stragglers.close(*progress.fenced, last);
    }
    progress.fenced.reset();
    progress.accounted = last;
}

void send_receipts_to(BrokerState& state, Member& member) {
    if (!member.receipts.receipts.empty()) state.send(member, std::exchange(member.receipts, {}));
    member.receipt_bytes = 0;
}

void owe_receipt(BrokerState& state, Member& announcer, ChunkReceipt receipt, StragglerRanges ranges) {
    std::size_t bytes = sizeof receipt;
    if (ranges && announcer.hello.revision == 0) {
        if (state.spelt_out_bytes > most_spelt_out_bytes) return;
        receipt = {receipt.id, receipt.applied, stragglers_of(receipt, std::exchange(ranges, nullptr))};
        for (const ChunkStraggler& node : receipt.stragglers)
            bytes += sizeof node + node.node.size() + node.reason.size();
        state.spelt_out_bytes += bytes;
    }
    Settled& owed = announcer.receipts;
    if (announcer.receipt_bytes >= page_bytes || (ranges && owed.ranges && ranges != owed.ranges)) {
        send_receipts_to(state, announcer);
    }
    if (owed.receipts.empty()) state.owed_receipts.push_back(announcer.secret);
    announcer.receipt_bytes += bytes;
    owed.receipts.push_back(std::move(receipt));
    if (ranges) owed.ranges = std::move(ranges);
}

void issue_receipt(BrokerState& state, Entity& entity, const Unsettled& batch) {
    Member* announcer = state.find_member(batch.announcer);
    if (announcer == nullptr && batch.announcer != own_secret) return;
    StragglerRanges ranges = entity.stragglers.covering(batch.first, batch.last);
    ChunkReceipt receipt{.id = batch.chunk,
                         .applied = static_cast<std::uint64_t>(entity.last_applied),
                         .first = ranges ? batch.first : 0,
                         .last = ranges ? batch.last : 0};
    if (announcer == nullptr) {
        state.out.own_settled.push_back({std::move(receipt), std::move(ranges)});
    } else {
        if (Announcer& sender = state.announcers[batch.announcer]; sender.patient_for == batch.chunk)
            sender.patient_for = 0;
        owe_receipt(state, *announcer, std::move(receipt), std::move(ranges));
    }
}

}  // namespace

void on_accepted(BrokerState& state, const Log::Entry& entry, std::span<Progress* const> visited) {
    const Record& record = entry.record;
    Entity& entity = *entry.entity;
    const Sequence before = record.batch.first - 1;
    const auto begins_here = [&](const Progress* progress) {
        return !progress->member->hello.observer && !progress->fenced && progress->accounted == before;
    };
    for (Progress* progress : visited) {
        if (!progress->fenced) continue;
        // Now and then a new range brings the reason up to date.
        const bool is_recent = state.now - progress->fenced_at < Duration(state.settings.lease) / 8;
        if (is_recent && !grants::lowest_head(state, *progress)) {
            progress->visit_at_next_batch();
        } else {
            close_range(*progress, before);
        }
    }
    entity.unsettled.push_back({.first = record.batch.first,
                                .last = record.batch.last(),
                                .announcer = record.announcer,
                                .chunk = record.chunk,
                                .applied_step = std::exchange(entity.next_applied_step, 0),
                                .accepted_at = state.now});
    for (const Progress* progress : visited) {
        if (begins_here(progress)) start_waiting(entity.unsettled.back(), *progress);
    }
    absences::begin(state, entity, record.batch.first);
    // One that has an earlier batch to decide has a timer already.
    for (Progress* progress : visited) {
        if (begins_here(progress)) account(state, *progress);
    }
    release(state, entity);
}

void account(BrokerState& state, Progress& progress) {
    const auto end = progress.entity->unsettled.end();
    if (progress.fenced && grants::lowest_head(state, progress)) close_range(progress, progress.entity->head);
    const bool was_fenced = progress.fenced.has_value();
    auto batch = first_undecided(progress);
    assert(batch == end || (batch->waiting > 0 && batch->first == progress.accounted + 1));
    if (batch != end) stop_waiting(*batch, progress);
    while (batch != end) {
        const auto next = decide(state, progress, batch);
        if (next == batch) break;
        progress.accounted = std::prev(next)->last;
        batch = next;
    }
    if (batch != end) {
        start_waiting(*batch, progress);
    } else if (was_fenced || !progress.fenced) {
        progress.visit_at_next_batch();
    }
    release(state, *progress.entity);
}

void admit(BrokerState& state, Progress& progress) {
    Entity& entity = *progress.entity;
    if (state.now >= state.settles_from || progress.applied == entity.head) return;
    // A durable node is named as absent from those batches, and a grant that it never had would show it as fresh.
    if (progress.member->durable != nullptr) return;
    progress.accounted = progress.applied;
    const auto first = first_undecided(progress);
    progress.accounted = first == entity.unsettled.end() ? entity.head : first->first - 1;
    if (first != entity.unsettled.end()) start_waiting(*first, progress);
    progress.grants.push_back({.head = progress.applied, .until = state.settles_from});
}

void excuse(BrokerState& state, Progress& progress) {
    Entity& entity = *progress.entity;
    if (const auto batch = first_undecided(progress); batch != entity.unsettled.end()) {
        stop_waiting(*batch, progress);
        // Giving up its grants does not stop the cache behind a durable node.
        if (progress.member->durable != nullptr) add_straggler(progress, *batch, entity.head, true, absences::reason);
    }
    close_range(progress, entity.head);
    progress.accounted = entity.head;
    release(state, entity);
}

void release(BrokerState& state, Entity& entity) {
    if (state.now < state.settles_from) return;
    if (!entity.durable_subscribers.empty()) safe_points::update(state, entity);
    Fifo<Unsettled>& batches = entity.unsettled;
    const std::size_t before = batches.size();
    for (; !batches.empty() && batches.front().waiting == 0; batches.pop_front()) {
        const Unsettled& batch = batches.front();
        state.settle_times.add(state.now - batch.accepted_at, batch.last - batch.first + 1);
        entity.last_applied += batch.applied_step;
        assert(entity.last_applied >= 0);
        issue_receipt(state, entity, batch);
        if (!state.syncs.empty() && (entity.guarded || is_built_in(entity.name))) state.look_at_syncs = long_ago;
    }
    if (batches.size() < before) rounds::send_if_due(state, entity);
    if (batches.empty() && !entity.absences.empty()) absences::clear(entity);
    entity.stragglers.forget_before(batches.empty() ? entity.head + 1 : batches.front().first);
}

void send_receipts(BrokerState& state) {
    for (const Secret secret : state.owed_receipts) {
        if (Member* member = state.find_member(secret)) send_receipts_to(state, *member);
    }
    state.owed_receipts.clear();
    state.spelt_out_bytes = 0;
}

}  // namespace wipecast::detail::settlement
