#include "broker/core/rounds.hpp"

#include <algorithm>

namespace wipecast::detail::rounds {
namespace {

/// A batch of this size is worth a frame of its own.
constexpr std::size_t ample_bytes = page_bytes / 4;

/// A round that no node finishes for this long is over, so that a slow or dead node does not set the pace.
Instant end_of_patience(const BrokerState& state, const Entity& entity) {
    const Duration silence = std::chrono::microseconds(1000 + (100 * entity.subscribers.size()));
    return std::min(state.now + silence, entity.round.sent_at + state.settings.longest_hold());
}

void set_timer(BrokerState& state, Entity& entity, Instant at) {
    const Instant earlier = std::exchange(entity.round.timer, at);
    if (earlier != never) state.round_ends.erase({earlier, std::string(entity.name)});
    if (at != never) state.round_ends.emplace(at, entity.name);
}

void send(BrokerState& state, Entity& entity) {
    Round& round = entity.round;
    set_timer(state, entity, never);
    round.sent_through = round.waiting.back().last();
    round.sent_at = state.now;
    round.ends_at = end_of_patience(state, entity);
    round.under_way = true;
    round.expected = std::exchange(round.waiting_awaited, 0);
    round.waiting_bytes = 0;
    state.out.broadcasts.push_back(state.message(0, Events{std::exchange(round.waiting, {})}));
}

}  // namespace

void add(BrokerState& state, Entity& entity, const Batch& batch, bool awaited) {
    Round& round = entity.round;
    round.waiting.push_back(batch);
    round.waiting_bytes += sizeof batch + batch.entity.size() + batch.origin.size() + batch.block->size();
    if (awaited) ++round.waiting_awaited;
    if (!round.under_way && round.expected > 0) --round.expected;
    if (round.waiting_bytes >= ample_bytes) send(state, entity);
}

void on_ack(const BrokerState& state, const Progress& progress, Sequence applied) {
    Round& round = progress.entity->round;
    if (round.under_way && progress.applied < round.sent_through && applied >= round.sent_through) {
        round.ends_at = end_of_patience(state, *progress.entity);
    }
}

void send_if_due(BrokerState& state, Entity& entity) {
    Round& round = entity.round;
    if (round.under_way && (entity.unsettled.empty() || entity.unsettled.front().first > round.sent_through)) {
        round.under_way = false;
        // Its writers are about to come back. Without a short wait for them, each would sit out every other round.
        round.ends_at = std::min(state.now + ((state.now - round.sent_at) / 2), end_of_patience(state, entity));
    }
    if (round.waiting.empty()) return;
    // In our first lease nothing settles, and while every node is fenced all does at once; neither shows a round's end.
    const bool is_blind = state.now < state.settles_from || entity.unsettled.empty();
    if (is_blind || state.now >= round.ends_at || (!round.under_way && round.expected == 0)) {
        send(state, entity);
    } else if (round.ends_at < round.timer) {
        set_timer(state, entity, round.ends_at);
    }
}

void on_deadline(BrokerState& state) {
    while (next_deadline(state) <= state.now) {
        // An entity whose batches wait has some that are unsettled, so it has not been forgotten.
        Entity& entity = state.entities.at(state.round_ends.begin()->second);
        set_timer(state, entity, never);
        send_if_due(state, entity);
    }
}

Instant next_deadline(const BrokerState& state) {
    return state.round_ends.empty() ? never : state.round_ends.begin()->first;
}

}  // namespace wipecast::detail::rounds
