#include "node/core/syncs.hpp"

#include <algorithm>

#include <wipecast/text.hpp>

#include "lib/wire/guard_checks.hpp"

namespace wipecast::detail {
namespace {

constexpr std::size_t max_syncs_pending = 16384;

}  // namespace

Claim Syncs::add(std::vector<std::string> entities) {
    check_sync(entities);
    const std::shared_ptr<ChunkOutcome> outcome = new_outcome_();
    if (pending_.size() < max_syncs_pending) {
        pending_[last_id_ + 1] = {std::move(entities), outcome};
        ++last_id_;
    } else {
        out_->make_final(
            *outcome, Receipt::State::refused,
            {Code::over_limit, std::to_string(max_syncs_pending) + " syncs of this node are waiting already"});
    }
    return {outcome, 0};
}

void Syncs::on_synced(Synced& synced) {
    const auto found = pending_.find(synced.id);
    if (found == pending_.end()) return;
    ChunkOutcome& outcome = *found->second.outcome;
    Reason reason{synced.code, printable(synced.reason)};
    outcome.accepted = outcome.detailed = !synced.refused;
    outcome.settled = {.applied = synced.applied, .stragglers = std::move(synced.stragglers)};
    out_->make_final(outcome, synced.refused ? Receipt::State::refused : Receipt::State::settled, std::move(reason));
    out_->wake.accepted = true;
    pending_.erase(found);
    if (pending_.empty()) ask_again_at_ = never;
}

void Syncs::advance(Instant now) {
    if (pending_.empty() || !session_->joined()) return;
    const Welcome& welcome = session_->welcome();
    while (welcome.revision == 0 && !pending_.empty()) {
        Synced refusal{.id = pending_.begin()->first,
                       .refused = true,
                       .code = Code::unsupported,
                       .reason = "the broker is too old for sync; upgrade it"};
        on_synced(refusal);
    }
    if (now >= ask_again_at_) {
        asked_through_ = 0;
        ask_again_at_ = never;
    }
    for (auto next = pending_.upper_bound(asked_through_); next != pending_.end(); ++next) {
        session_->send(SyncRequest{next->first, next->second.entities});
        asked_through_ = next->first;
        ask_again_at_ = std::min(ask_again_at_, now + welcome.ack_timeout);
    }
}

void Syncs::close() noexcept {
    for (auto& [id, sync] : pending_) out_->close(*sync.outcome, "the node closed before the broker answered");
    pending_.clear();
}

}  // namespace wipecast::detail
