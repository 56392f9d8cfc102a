#include "broker/runtime/submissions.hpp"

#include <algorithm>
#include <utility>

#include <wipecast/limits.hpp>

#include "lib/wire/stragglers.hpp"

namespace wipecast::detail {

void Submission::add(std::string_view entity, std::uint8_t code, std::string_view key) {
    check_entity(entity);
    check_key(key);
    std::vector<Part>& parts = parts_[std::string(entity)];
    if (parts.empty() || !parts.back().block.has_room_for(key)) parts.emplace_back();
    parts.back().block.add(code, key);
    ++parts.back().count;
    ++events_;
}

std::vector<Chunk> Submission::chunks() const {
    std::vector<Chunk> chunks;
    for (const auto& [entity, parts] : parts_) {
        for (const Part& part : parts) {
            chunks.push_back({.entity = entity,
                              .count = part.count,
                              .block = std::make_shared<const std::string>(part.block.view())});
        }
    }
    return chunks;
}

void Submissions::follow(std::uint64_t last_id, std::size_t chunks, Waiter waiter) {
    by_last_id_[last_id] = {.first_id = last_id - chunks + 1, .unsettled = chunks, .waiter = std::move(waiter)};
}

void Submissions::on_accepted(std::uint64_t through) {
    for (auto next = by_last_id_.upper_bound(accepted_); next != by_last_id_.end() && next->first <= through;) {
        Followed& followed = next->second;
        followed.receipt.state = Receipt::State::accepted;
        followed.receipt.reached_log = true;
        followed.waiter.handler({.state = Receipt::State::accepted, .reached_log = true});
        next = followed.waiter.until_settled ? std::next(next) : by_last_id_.erase(next);
    }
    accepted_ = std::max(accepted_, through);
}

void Submissions::on_settled(const ChunkReceipt& chunk, const StragglerRanges& ranges) {
    const auto found = by_last_id_.lower_bound(chunk.id);
    if (found == by_last_id_.end() || chunk.id < found->second.first_id || !found->second.waiter.until_settled) return;
    Receipt& receipt = found->second.receipt;
    receipt.applied = std::exchange(receipt.detailed, true) ? std::min(receipt.applied, chunk.applied) : chunk.applied;
    for (ChunkStraggler& node : stragglers_of(chunk, ranges)) {
        const auto [named, is_new] = found->second.named.try_emplace(node.node_id, receipt.stragglers.size());
        if (is_new) {
            receipt.stragglers.push_back(straggler_of(std::move(node)));
        } else if (node.absent) {
            receipt.stragglers[named->second] = straggler_of(std::move(node));
        }
    }
    if (--found->second.unsettled > 0) return;
    receipt.state = Receipt::State::settled;
    found->second.waiter.handler(receipt);
    by_last_id_.erase(found);
}

void Submissions::follow_sync(std::uint64_t id, ReceiptHandler handler) { syncs_[id] = std::move(handler); }

void Submissions::on_synced(const Synced& synced) {
    const auto waiting = syncs_.extract(synced.id);
    if (!waiting) return;
    Receipt receipt{.state = synced.refused ? Receipt::State::refused : Receipt::State::settled};
    receipt.applied = synced.applied;
    receipt.reason = synced.reason;
    receipt.code = synced.code;
    for (const ChunkStraggler& node : synced.stragglers) receipt.stragglers.push_back(straggler_of(node));
    waiting.mapped()(receipt);
}

void Submissions::close_all(const std::string& reason, Code code) {
    const std::string cause = code == Code::no_leader ? "stopped leading; sync again, with the next leader"
                                                      : "began a new history; sync again";
    for (const auto& [id, handler] : std::exchange(syncs_, {})) {
        handler({.state = Receipt::State::closed, .reason = "the broker " + cause, .code = code});
    }
    for (const auto& [id, followed] : std::exchange(by_last_id_, {})) {
        followed.waiter.handler({.state = Receipt::State::closed,
                                 .reason = reason,
                                 .reached_log = followed.receipt.accepted(),
                                 .code = code});
    }
    accepted_ = 0;
}

}  // namespace wipecast::detail
