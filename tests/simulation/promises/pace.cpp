#include "tests/simulation/promises/pace.hpp"

namespace wipecast::sim {
namespace {

/// How late the simulator may ring an alarm.
constexpr Duration alarm_slack = Millis(1);

}  // namespace

void PaceCheck::on_message(const NodeMessage& message) {
    if (std::holds_alternative<Hello>(message.body)) {
        std::erase_if(untold_, [&](const auto& chunk) { return chunk.first.first == message.secret; });
    } else if (const auto* announce = std::get_if<Announce>(&message.body); announce != nullptr && announce->patient) {
        patient_.emplace(message.secret, announce->chunks.front().id);
    }
}

void PaceCheck::on_accepted(const Record& record, Instant now) {
    unsent_[{record.batch.entity, record.batch.first}] = now;
    untold_[{record.announcer, record.chunk}] = now;
}

void PaceCheck::on_pause() {
    unsent_.clear();
    untold_.clear();
}

void PaceCheck::on_broadcast(const Events& events, Instant now) {
    const detail::Batch& first = events.batches.front();
    const Instant before = std::exchange(last_broadcast_.try_emplace(first.entity, long_ago).first->second, now);
    if (events.batches.size() > 1) world_->saw(Seen::shared_frames);
    Sequence next = first.first;
    for (const detail::Batch& batch : events.batches) {
        if (batch.entity != first.entity || std::exchange(next, batch.last() + 1) != batch.first)
            throw Violation(promise::complete, "a broadcast of " + first.entity + " is not of consecutive batches");
        const auto held = unsent_.extract({batch.entity, batch.first});
        if (!held || held.mapped() == now) continue;
        world_->saw(Seen::held_broadcasts);
        if (now > before + longest_hold_ + alarm_slack)
            throw Violation(promise::bounded, "a batch of " + batch.entity + " was held back beyond its round");
    }
}

void PaceCheck::on_reply(Secret node, const BrokerMessage& message, Instant now) {
    if (const auto* accepted = std::get_if<Accepted>(&message.body)) on_told(node, accepted->through, false, now);
    if (const auto* settled = std::get_if<Settled>(&message.body)) {
        for (const ChunkReceipt& receipt : settled->receipts) on_told(node, receipt.id, true, now);
    }
}

void PaceCheck::on_told(Secret node, std::uint64_t through, bool by_receipt, Instant now) {
    for (auto next = untold_.lower_bound({node, 0}); next != untold_.end() && next->first <= ChunkId(node, through);) {
        const bool is_patient = patient_.erase(next->first) > 0;
        if (now - next->second > (is_patient ? (longest_hold_ / 3) + alarm_slack : Duration::zero()))
            throw Violation(promise::bounded,
                            "the acceptance of chunk " + std::to_string(next->first.second) + " came late");
        if (is_patient) world_->saw(by_receipt ? Seen::acceptances_folded : Seen::acceptances_not_folded);
        next = untold_.erase(next);
    }
}

}  // namespace wipecast::sim
