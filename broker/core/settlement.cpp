#include "broker/core/settlement.hpp"

#include <algorithm>

#include <wipecast/limits.hpp>

#include "broker/core/grants.hpp"

namespace wipecast::detail::settlement {
namespace {

auto first_undecided(Progress& progress) {
    Fifo<Unsettled>& batches = progress.entity->unsettled;
    if (progress.member->hello.observer) return batches.end();
    return std::partition_point(batches.begin(), batches.end(),
                                [&](const Unsettled& batch) { return batch.last <= progress.accounted; });
}

void add_straggler(Unsettled& batch, const Progress& progress, bool fenced, std::string reason) {
    // A receipt must fit a frame, so with thousands of stragglers the list is cut.
    if (batch.straggler_bytes > limits::max_frame_bytes / 2) return;
    const Hello& node = progress.member->hello;
    const bool was_reset = progress.reset.through >= batch.first;
    const Sequence applied = was_reset ? std::min(progress.applied, progress.reset.after) : progress.applied;
    batch.straggler_bytes += node.name.size() + reason.size() + sizeof(ChunkStraggler);
    batch.receipt.stragglers.push_back({.node = node.name,
                                        .node_id = node.id,
                                        .fenced = fenced,
                                        .applied = applied >= batch.first ? applied - batch.first + 1 : 0,
                                        .reason = std::move(reason)});
}

void send_receipts_to(BrokerState& state, Member& member) {
    if (!member.receipts.receipts.empty()) state.send(member, std::exchange(member.receipts, {}));
    member.receipt_bytes = 0;
}

}  // namespace

void on_accepted(BrokerState& state, const Log::Entry& entry) {
    const Record& record = entry.record;
    Entity& entity = *entry.entity;
    const auto holds_lease = [](const Progress* progress) { return !progress->member->hello.observer; };
    entity.unsettled.push_back(
        {.first = record.batch.first,
         .last = record.batch.last(),
         .announcer = record.announcer,
         .waiting = static_cast<std::size_t>(std::ranges::count_if(entity.subscribers, holds_lease)),
         .accepted_at = state.now,
         .receipt = {.id = record.chunk}});
    for (Progress* progress : entity.subscribers) {
        // One that has an earlier batch to decide has a timer already.
        if (progress->accounted + 1 == record.batch.first) account(state, *progress);
    }
    release(state, entity);
}

void account(BrokerState& state, Progress& progress) {
    for (auto batch = first_undecided(progress); batch != progress.entity->unsettled.end(); ++batch) {
        if (progress.applied < batch->last) {
            if (const Instant fenced = grants::fenced_from(progress, batch->first); fenced > state.now) {
                state.wake(*progress.member, fenced);
                break;
            }
            add_straggler(*batch, progress, true, grants::why_behind(state, progress));
        } else if (progress.reset.after < batch->last && progress.reset.through >= batch->first) {
            add_straggler(*batch, progress, false, progress.reset.reason);
        } else {
            ++batch->receipt.applied;
        }
        progress.accounted = batch->last;
        --batch->waiting;
    }
    release(state, *progress.entity);
}

void admit(BrokerState& state, Progress& progress) {
    Entity& entity = *progress.entity;
    progress.accounted = entity.head;
    if (state.now >= state.settles_from || progress.applied == entity.head) return;
    progress.accounted = progress.applied;
    const auto first = first_undecided(progress);
    progress.accounted = first == entity.unsettled.end() ? entity.head : first->first - 1;
    std::for_each(first, entity.unsettled.end(), [](Unsettled& batch) { ++batch.waiting; });
    progress.grants.push_back({.head = progress.applied, .until = state.settles_from});
}

void excuse(BrokerState& state, Progress& progress) {
    std::for_each(first_undecided(progress), progress.entity->unsettled.end(),
                  [](Unsettled& batch) { --batch.waiting; });
    progress.accounted = progress.entity->head;
    release(state, *progress.entity);
}

void release(BrokerState& state, Entity& entity) {
    if (state.now < state.settles_from) return;
    for (; !entity.unsettled.empty() && entity.unsettled.front().waiting == 0; entity.unsettled.pop_front()) {
        Unsettled& batch = entity.unsettled.front();
        state.settle_times.add(state.now - batch.accepted_at, batch.last - batch.first + 1);
        if (batch.announcer == own_secret) state.out.own_settled.push_back(batch.receipt);
        Member* announcer = state.find_member(batch.announcer);
        if (announcer == nullptr) continue;
        if (announcer->receipt_bytes >= page_bytes) send_receipts_to(state, *announcer);
        if (announcer->receipts.receipts.empty()) state.owed_receipts.push_back(announcer->secret);
        announcer->receipt_bytes += batch.straggler_bytes + sizeof(ChunkReceipt);
        announcer->receipts.receipts.push_back(std::move(batch.receipt));
    }
}

void send_receipts(BrokerState& state) {
    for (const Secret secret : state.owed_receipts) {
        if (Member* member = state.find_member(secret)) send_receipts_to(state, *member);
    }
    state.owed_receipts.clear();
}

}  // namespace wipecast::detail::settlement
