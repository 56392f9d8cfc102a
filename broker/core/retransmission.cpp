#include "broker/core/retransmission.hpp"

#include <algorithm>
#include <cassert>

#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"
#include "lib/wire/block.hpp"

namespace wipecast::detail::retransmission {
namespace {

using Mode = Delivery::Mode;

/// What a reset counts for in a replay window. Each is a frame, and a node's queue holds only so many.
constexpr std::size_t reset_weight = std::size_t{16} << 10;
constexpr Duration pause_for_each_entity = std::chrono::microseconds(5);

void forget_in_flight(Progress& progress, Sequence through) {
    Fifo<Delivery::InFlight>& in_flight = progress.delivery.in_flight;
    for (; !in_flight.empty() && in_flight.front().last <= through; in_flight.pop_front()) {
        assert(progress.member->replay_bytes >= in_flight.front().bytes);
        progress.member->replay_bytes -= in_flight.front().bytes;
    }
}

void enter(Progress& progress, Mode mode) {
    forget_in_flight(progress, progress.entity->head);
    progress.delivery.mode = mode;
    progress.delivery.ack_due = never;
    progress.visit_at_next_batch();
}

void queue_replay(Progress& progress) {
    if (!std::exchange(progress.delivery.queued, true)) progress.member->replays.push_back(&progress);
}

void start_replay(Progress& progress, Sequence through) {
    enter(progress, Mode::replaying);
    progress.delivery.sent = progress.received;
    progress.delivery.replay_through = through;
    queue_replay(progress);
}

/// For a node that hears no broadcasts, each batch is the end of a replay, which has a window and gathers frames.
void serve_on_control(Progress& progress) {
    Delivery& delivery = progress.delivery;
    if (progress.member->unheard.empty() || !progress.current) return;
    if (delivery.mode == Mode::live && progress.received < progress.entity->head) {
        start_replay(progress, progress.entity->head);
    } else if (delivery.mode == Mode::replaying) {
        delivery.replay_through = progress.entity->head;
        queue_replay(progress);
        if (!delivery.probing) progress.visit_at_next_batch();
    }
}

void count_retransmission(BrokerState& state, Progress& progress) {
    ++progress.member->retransmissions;
    ++state.counters.retransmissions;
}

void record_failure(BrokerState& state, Progress& progress, Sequence sequence, const std::string& reason) {
    const Hello& node = progress.member->hello;
    Failure failure{.node = node.name,
                    .entity = std::string(progress.entity->name),
                    .attempts = state.settings.retry_limit,
                    .reason = reason,
                    .sequence = sequence.value(),
                    .node_id = node.id,
                    .time = state.wall};
    if (const Log::Entry* entry = state.log.find(*progress.entity, sequence)) {
        const Batch& batch = entry->record.batch;
        failure.key = BlockReader(*batch.block, sequence - batch.first).next().key;
        if (const Member* announcer = state.find_member(entry->record.announcer))
            state.send(*announcer, Failed{failure});
    }
    state.report(Diagnostic::Level::warning, Code::not_delivered,
                 "node " + quote(node.name) + " failed at key " + quote(failure.key) + " of " + quote(failure.entity) +
                     ": " + printable(reason));
    ++state.counters.failures;
    state.record(std::move(failure));
}

void order_reset(BrokerState& state, Progress& progress, std::string reason) {
    progress.reset = {.after = progress.applied, .through = progress.entity->head, .reason = std::move(reason)};
    ++state.counters.resets;
}

void send_reset(BrokerState& state, const Progress& progress) {
    // An entity that has just got a guard may begin at a floor that a crash could undo. A later attempt sends it.
    if (progress.entity->base > state.committed_floor) return;
    state.send(*progress.member, ResetOrder{std::string(progress.entity->name), progress.reset.through,
                                            progress.reset.reason, progress.reset.nothing_missed});
}

void fail_attempt(BrokerState& state, Progress& progress, Sequence resend_through) {
    Delivery& delivery = progress.delivery;
    if (delivery.attempts < state.settings.retry_limit) {
        ++delivery.attempts;
        count_retransmission(state, progress);
        start_replay(progress, resend_through);
        return;
    }
    enter(progress, Mode::out_of_reach);
    const Sequence sequence = progress.received + 1;
    if (std::exchange(delivery.last_failure, sequence) != sequence) {
        record_failure(state, progress, sequence, "not received, or not acknowledged in time");
    }
}

/// Broadcasts of all entities share one queue. While a node is still receiving earlier ones, ours is late, not lost.
bool is_still_queued(const BrokerState& state, const Progress& progress) {
    const Arrival& arrival = progress.member->arrival;
    if (progress.delivery.mode != Mode::live || arrival.entity == nullptr) return false;
    if (arrival.told_at + state.settings.ack_timeout <= state.now) return false;
    const Log::Entry* arrived = state.log.find(*arrival.entity, arrival.sequence);
    const Log::Entry* awaited = state.log.find(*progress.entity, progress.received + 1);
    return arrived != nullptr && awaited != nullptr && arrived->record.position < awaited->record.position;
}

void on_throws(BrokerState& state, Progress& progress, const EntityAck& ack) {
    Delivery& delivery = progress.delivery;
    const bool known = delivery.thrown_at == ack.applied + 1 && delivery.throws == ack.throws;
    delivery.thrown_at = ack.applied + 1;
    delivery.throws = ack.throws;
    if (ack.throws == 0) {
        delivery.retry_due = never;
        return;
    }
    if (known) {
        // Our answer may have been lost.
        delivery.retry_due =
            std::min(delivery.retry_due, state.now + backoff(state.settings.ack_timeout, ack.throws - 1));
    } else if (ack.throws < state.settings.retry_limit) {
        delivery.retry_due = state.now + backoff(state.settings.ack_timeout, ack.throws - 1);
    } else {
        delivery.retry_due = never;
        if (progress.reset.through < delivery.thrown_at) {
            const std::string reason = "a listener threw: " + progress.trouble;
            record_failure(state, progress, delivery.thrown_at, reason);
            order_reset(state, progress, reason);
        }
        send_reset(state, progress);
    }
    state.wake(*progress.member, delivery.retry_due);
}

void retry(BrokerState& state, Progress& progress) {
    Delivery& delivery = progress.delivery;
    delivery.retry_due = never;
    if (progress.reset.through >= delivery.thrown_at) {
        send_reset(state, progress);
        return;
    }
    count_retransmission(state, progress);
    state.send(*progress.member, Retry{std::string(progress.entity->name), delivery.thrown_at, delivery.throws});
}

/// Gathers the batches of any entities into as few frames as will hold them.
class ReplayFrames {
public:
    ReplayFrames(BrokerState& state, Member& member) : state_(&state), member_(&member) {}

    void add(const Record& record) {
        if (bytes_ + record.weight() > page_bytes) flush();
        events_.batches.push_back(record.batch);
        bytes_ += record.weight();
    }

    void flush() {
        if (!events_.batches.empty()) state_->send(*member_, std::exchange(events_, {}));
        bytes_ = 0;
    }

private:
    BrokerState* state_;
    Member* member_;
    Events events_;
    std::size_t bytes_ = 0;
};

void replay_next(BrokerState& state, Progress& progress, ReplayFrames& frames) {
    Delivery& delivery = progress.delivery;
    const Log::Entry* entry = state.log.find(*progress.entity, delivery.sent + 1);
    if (entry == nullptr && progress.reset.through <= delivery.sent) {
        order_reset(state, progress,
                    delivery.sent < progress.entity->base
                        ? "the broker forgot idle entities while it was away"
                        : "it fell behind by more events than the broker's log holds");
        state.report(Diagnostic::Level::warning, Code::reset,
                     "resetting " + quote(progress.entity->name) + " on node " + quote(progress.member->hello.name) +
                         ": " + progress.reset.reason);
    }
    std::size_t bytes = reset_weight;
    if (entry == nullptr || progress.reset.through > delivery.sent) {
        frames.flush();
        send_reset(state, progress);
        delivery.sent = progress.reset.through;
    } else {
        frames.add(entry->record);
        delivery.sent = entry->record.batch.last();
        bytes = entry->record.weight();
    }
    delivery.in_flight.push_back({.last = delivery.sent, .bytes = bytes});
    progress.member->replay_bytes += bytes;
}

/// Starts the ack timer if the node has something to acknowledge and none is running.
void expect_ack(BrokerState& state, Progress& progress) {
    Delivery& delivery = progress.delivery;
    if (delivery.ack_due != never || !progress.current) return;
    const bool outstanding =
        delivery.mode == Mode::live ? progress.received < progress.entity->head : !delivery.in_flight.empty();
    if (!outstanding) return;
    delivery.ack_due = state.now + backoff(state.settings.ack_timeout, delivery.attempts - 1);
    state.wake(*progress.member, delivery.ack_due);
}

}  // namespace

void on_batch(BrokerState& state, Progress& progress) {
    serve_on_control(progress);
    expect_ack(state, progress);
}

void on_unheard(Member& member) {
    for (auto& [name, progress] : member.progress) {
        serve_on_control(progress);
        progress.visit_at_next_batch();
    }
}

void on_ack(BrokerState& state, Progress& progress, const EntityAck& ack) {
    Delivery& delivery = progress.delivery;
    const bool advanced = ack.received > progress.received;
    progress.received = std::max(progress.received, ack.received);
    assert(progress.applied <= progress.received && progress.received <= progress.entity->head);
    progress.trouble = ack.trouble;
    progress.visit_at_next_batch();
    on_throws(state, progress, ack);
    if (std::exchange(delivery.probing, false)) queue_replay(progress);

    if (advanced) {
        if (delivery.mode == Mode::live) progress.member->arrival = {progress.entity, progress.received, state.now};
        delivery.attempts = 1;
        delivery.ack_due = never;
        delivery.sent = std::max(delivery.sent, progress.received);
        forget_in_flight(progress, progress.received);
    }
    const bool gap = ack.missing_through > progress.received;
    if (ack.full) {
        enter(progress, Mode::paused);
    } else if (delivery.mode == Mode::paused) {
        catch_up(progress);
    } else if (delivery.mode == Mode::live) {
        // The numbers below an entity's base were never sent, so that gap is no failed attempt.
        if (gap && progress.received < progress.entity->base) {
            start_replay(progress, ack.missing_through);
        } else if (gap) {
            fail_attempt(state, progress, ack.missing_through);
        }
    } else if (advanced && (delivery.mode == Mode::out_of_reach || progress.received >= delivery.replay_through)) {
        // What came live during a replay may not have fitted the node's inbox, which is no failed attempt.
        gap ? start_replay(progress, ack.missing_through) : enter(progress, Mode::live);
    }
    on_batch(state, progress);
}

void on_wake(BrokerState& state, Progress& progress) {
    Delivery& delivery = progress.delivery;
    if (delivery.ack_due <= state.now && is_still_queued(state, progress)) {
        delivery.ack_due = progress.member->arrival.told_at + state.settings.ack_timeout;
    }
    if (delivery.ack_due <= state.now) {
        delivery.probing = true;
        fail_attempt(state, progress, progress.entity->head);
    }
    if (delivery.retry_due <= state.now) retry(state, progress);
    // A wake looks at all of the node's entities, so with thousands of them it must not come for each timer.
    const Instant not_before = state.now + (pause_for_each_entity * progress.member->progress.size());
    state.wake(*progress.member, std::max(std::min(delivery.ack_due, delivery.retry_due), not_before));
}

void catch_up(Progress& progress) {
    progress.delivery.attempts = 1;
    progress.delivery.probing = false;
    progress.received < progress.entity->head ? start_replay(progress, progress.entity->head)
                                              : enter(progress, Mode::live);
}

void halt(Progress& progress) {
    enter(progress, Mode::live);
    progress.delivery.retry_due = never;
    if (std::exchange(progress.delivery.queued, false)) progress.member->replays.erase(&progress);
}

void send_replays(BrokerState& state, Member& member) {
    ReplayFrames frames(state, member);
    for (; !member.replays.empty(); member.replays.pop_front()) {
        Progress& progress = *member.replays.front();
        Delivery& delivery = progress.delivery;
        const auto has_more = [&] {
            return delivery.mode == Mode::replaying && delivery.sent < delivery.replay_through &&
                   (!delivery.probing || delivery.in_flight.empty());
        };
        while (has_more() && member.replay_bytes < state.settings.replay_window_bytes) {
            replay_next(state, progress, frames);
        }
        expect_ack(state, progress);
        delivery.queued = has_more();
        if (delivery.queued) break;
    }
    frames.flush();
}

}  // namespace wipecast::detail::retransmission
